// Reads points from a CSV file as spreadsheets and scripts save it.
#pragma once

#include <string>
#include <vector>

namespace kmeans {

/// Says what the file leaves open. 0 or empty: work it out.
struct CsvFormat {
  char delimiter = 0;
  char decimal = 0;
  std::size_t skip_lines = 0;
  std::vector<std::size_t> columns{};  ///< from 1
};

struct Points {
  std::vector<std::string> names;  ///< of the columns that were read
  std::vector<double> values;      ///< row by row

  std::size_t dimensions() const { return names.size(); }
  std::size_t count() const { return values.size() / names.size(); }
};

/// Takes the columns that hold numbers. Throws std::runtime_error, naming the line, rather than
/// guess at a value.
Points parse_points(const std::string& bytes, const CsvFormat& format = {});

}  // namespace kmeans
