// Turns a file's bytes into text, for the tools that read numbers from it.
#pragma once

#include <string>
#include <string_view>

namespace text {

/// Converts UTF-16 to UTF-8, and leaves other encodings as they are. Then it drops invisible marks,
/// and makes typographic spaces and minus signs the plain ones. Throws std::system_error if this
/// system's iconv lacks UTF-16.
std::string plain(std::string_view bytes);

void replace_all(std::string& text, std::string_view from, std::string_view to);

}  // namespace text
