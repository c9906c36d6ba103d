// The benchmark's results, and the forms in which they are printed.
#pragma once

#include "bench.hpp"

namespace bench {

struct Report {
  std::string machine;
  bool quick = false;
  std::vector<Row> rows;
};

std::string describe_machine();

std::string to_json(const Report& report);
/// Throws if `text` is not what to_json() writes.
Report from_json(const std::string& text);
std::string to_table(const Report& report);
std::string to_markdown(const Report& report);
std::string to_svg(const Report& report);

/// Three significant digits, never with an exponent.
std::string show_number(double value);

}  // namespace bench
