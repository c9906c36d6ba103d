#include "csv.hpp"

#include "rows.hpp"
#include "text/text.hpp"
#include "units.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace kmeans {
namespace {

constexpr std::size_t none = std::string::npos;

[[noreturn]] void refuse(std::size_t line, const std::string& why) {
  throw std::runtime_error("line " + std::to_string(line) + ": " + why);
}

[[noreturn]] void refuse_cell(const Row& row, std::size_t column, char decimal) {
  refuse(row.line, "column " + std::to_string(column + 1) + " holds \"" + std::string(row[column]) +
                       "\", not a number such as -1" + decimal +
                       "5; mend it, or leave it out with --columns or --skip");
}

std::string plain_text(const std::string& bytes) {
  std::string plain = text::plain(bytes);
  if (plain.find('\0') != none) throw std::runtime_error("this is not text; save it as CSV");
  for (const char* end : {"\r\n", "\r"}) text::replace_all(plain, end, "\n");
  return plain + '\n';
}

/// Allows marks between groups of three digits.
std::optional<double> number(std::string_view cell, char decimal) {
  if (cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t first = cell.starts_with('-') ? 1 : 0;
  const std::size_t end = std::min(cell.find_first_of(std::string{decimal, 'e', 'E'}), cell.size());
  const std::string group_marks{decimal == '.' ? ',' : '.', ' ', '\''};
  const bool grouped = cell.substr(0, end).find_first_of(group_marks) != none;
  std::string digits;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    if (grouped && at > first && at < end && (end - at) % 4 == 0) {
      if (group_marks.find(cell[at]) == none || cell[first] == '0') return std::nullopt;
    } else {
      digits += cell[at] == decimal ? '.' : cell[at] == '.' ? '?' : cell[at];
    }
  }
  double value = 0;
  const char* const stop = digits.data() + digits.size();
  const auto [reached, error] = std::from_chars(digits.data(), stop, value);
  if (error != std::errc() || reached != stop || !std::isfinite(value)) return std::nullopt;
  return value;
}

bool is_number(std::string_view cell) { return number(cell, '.') || number(cell, ','); }

/// Split by the delimiter that yields the most numbers.
std::vector<Row> rows_of(const std::string& text, CsvFormat& format) {
  if (format.delimiter == 0) {
    const std::string sample = text.substr(0, text.find('\n', 1 << 16)) + '\n';
    std::ptrdiff_t most = -1;
    for (const char delimiter : {',', '\t', ';', '|', ' '}) {
      std::ptrdiff_t score = 0;
      for (const Row& row : split(sample, delimiter).rows) {
        // "1,5;2,5" has two numbers either way, but a comma leaves "5;2" over.
        const std::ptrdiff_t numbers = std::ranges::count_if(row.cells, is_number);
        if (numbers > 0) score += 1000 * numbers - std::ssize(row.cells);
      }
      if (score > most) format.delimiter = delimiter;
      most = std::max(most, score);
    }
  }
  Table table = split(text, format.delimiter);
  if (table.open_quote_line != 0)
    refuse(table.open_quote_line, "a quote is opened and never closed");
  std::erase_if(table.rows, [&](const Row& row) { return row.line <= format.skip_lines; });
  return std::move(table.rows);
}

/// Those in which at least half of the rows with any number have one.
std::vector<std::size_t> number_columns(const std::vector<Row>& rows) {
  std::vector<std::size_t> counts;
  std::size_t with_numbers = 0;
  for (const Row& row : rows) {
    counts.resize(std::max(counts.size(), row.cells.size()));
    bool any = false;
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (!is_number(row[column])) continue;
      ++counts[column];
      any = true;
    }
    with_numbers += any ? 1 : 0;
  }
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < counts.size(); ++column) {
    if (counts[column] > 0 && 2 * counts[column] >= with_numbers) columns.push_back(column);
  }
  return columns;
}

char decimal_mark(const std::vector<Row>& rows, const std::vector<std::size_t>& columns,
                  char delimiter) {
  std::optional<std::pair<const Row*, std::string>> doubt;
  for (const Row& row : rows) {
    for (const std::size_t column : columns) {
      const std::optional<double> with_point = number(row[column], '.');
      const std::optional<double> with_comma = number(row[column], ',');
      if (with_point.has_value() != with_comma.has_value()) return with_point ? '.' : ',';
      const bool is_plain = delimiter != ';' && row[column].find(',') == none;
      if (with_point != with_comma && !is_plain && !doubt) doubt.emplace(&row, row[column]);
    }
  }
  if (!doubt) return '.';
  refuse(doubt->first->line, "\"" + doubt->second +
                                 "\" may have a decimal mark or a thousands mark; say which with "
                                 "--decimal . or --decimal ,");
}

bool is_total(std::string cell) {
  for (char& c : cell) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (cell.ends_with(':')) cell.pop_back();
  return cell == "total" || cell == "totals" || cell == "grand total" || cell == "sum";
}

}  // namespace

Points parse_points(const std::string& bytes, const CsvFormat& given) {
  CsvFormat format = given;
  std::vector<Row> rows = rows_of(plain_text(bytes), format);
  std::vector<std::size_t> columns = number_columns(rows);
  if (!format.columns.empty()) {
    columns = format.columns;
    for (std::size_t& column : columns) --column;
  }

  // Titles, the header and notes at the end have numbers in less than half of the columns.
  const auto is_data = [&](const Row& row) {
    const auto numbers = std::ranges::count_if(columns, [&](auto c) { return is_number(row[c]); });
    return numbers > 0 && 2 * numbers >= std::ssize(columns);
  };
  const auto first = std::ranges::find_if(rows, is_data);
  if (first == rows.end()) throw std::runtime_error("found no row of numbers");
  const Row above = first == rows.begin() ? Row{} : first[-1];
  // Split at spaces, any title has many cells.
  const bool has_units =
      first - rows.begin() > 1 &&
      (format.delimiter != ' ' || first[-2].cells.size() == first->cells.size()) &&
      holds_units(above, first[-2], columns);
  const Row header = has_units ? first[-2] : above;
  const auto refuse_fragment = [&](const Row& row) {
    const auto holds_number = [&](std::size_t column) { return is_number(row[column]); };
    if (std::ranges::none_of(columns, holds_number)) return;
    refuse_cell(row, *std::ranges::find_if_not(columns, holds_number), '.');
  };
  refuse_fragment(above);
  rows.erase(rows.begin(), first);
  for (; !is_data(rows.back()); rows.pop_back()) refuse_fragment(rows.back());
  std::erase_if(
      rows, [&](const Row& row) { return row.cells == header.cells || row.cells == above.cells; });

  // Data frames are saved with their row numbers in a first column that has no name.
  const bool numbered = header.cells.size() > 1 && header[0].empty() && columns.size() > 1;
  if (format.columns.empty() && numbered && columns.front() == 0) columns.erase(columns.begin());
  if (format.decimal == 0) format.decimal = decimal_mark(rows, columns, format.delimiter);

  Points points;
  for (const std::size_t column : columns) {
    const bool named = !header[column].empty() && header.cells.size() > columns.back();
    points.names.push_back(named ? header.cells[column] : "column " + std::to_string(column + 1));
  }
  for (const Row& row : rows) {
    if (std::ranges::any_of(row.cells, is_total))
      refuse(row.line, "a total is no point; remove the row");
    for (std::size_t c = std::max(columns.back() + 1, header.cells.size()); c < row.cells.size();) {
      if (is_number(row[c++]) && format.columns.empty()) {
        refuse(row.line,
               "there are more numbers than in other rows; mend it, or choose with --columns");
      }
    }
    for (const std::size_t column : columns) {
      const std::optional<double> value = number(row[column], format.decimal);
      if (!value) refuse_cell(row, column, format.decimal);
      points.values.push_back(*value);
    }
  }
  return points;
}

}  // namespace kmeans
