#pragma once

#include <string>

namespace sat {

/// A file's content, whether it is plain or packed by gzip, bzip2, xz or lzma. "-" is standard
/// input. Throws std::runtime_error.
std::string decompress(const std::string& path);

}  // namespace sat
