// Splits CSV text into rows of cells, with libcsv. What they mean is in csv.cpp.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kmeans {

struct Row {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< trimmed, and without empty ones at the end

  std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : "";
  }
};

struct Table {
  std::vector<Row> rows;            ///< without empty rows and # comments
  std::size_t open_quote_line = 0;  ///< of a last row whose quote has no end; else 0
};

/// Every line of `text` ends in '\n' alone. If the delimiter is a space, several count as one.
Table split(std::string_view text, char delimiter);

}  // namespace kmeans
