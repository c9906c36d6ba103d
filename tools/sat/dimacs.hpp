#pragma once

#include "formula.hpp"

#include <string>
#include <string_view>

namespace sat {

/// A solver takes over 100 bytes for each, even if it occurs in no clause.
inline constexpr int most_variables = (1 << 28) - 1;

/// Reads DIMACS CNF. Throws std::runtime_error, which names the line.
Formula parse_dimacs(std::string_view text);
/// The same for a file, which may be compressed; "-" is standard input. The error names the file.
Formula read_dimacs(const std::string& path);

}  // namespace sat
