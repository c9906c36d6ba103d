// Reads symmetric instances in the TSPLIB format (G. Reinelt, TSPLIB 95).
#pragma once

#include "instance.hpp"

#include <stdexcept>
#include <string_view>

namespace tsp {

/// Its text is "FILE: line N: cause", or "FILE: cause" if no line is at fault.
class FileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// `file_name` is for errors, and names an instance that has no NAME.
Instance parse_tsplib(std::string_view bytes, const std::string& file_name);
Instance read_tsplib(const std::string& path);

}  // namespace tsp
