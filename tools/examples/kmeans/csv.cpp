#include "csv.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace kmeans {
namespace {

constexpr std::size_t none = std::string::npos;

struct Row {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< without empty ones at the end

  std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : "";
  }
  [[noreturn]] void refuse(const std::string& why) const {
    throw std::runtime_error("line " + std::to_string(line) + ": " + why);
  }
  [[noreturn]] void refuse_cell(std::size_t column, char decimal) const {
    refuse("column " + std::to_string(column + 1) + " holds \"" + std::string((*this)[column]) +
           "\", not a number such as -1" + decimal +
           "5; mend it, or leave it out with --columns or --skip");
  }
};

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string out;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(from, done)) != none; done = at + from.size()) {
    out.append(text, done, at - done).append(to);
  }
  text = out.append(text, done);
}

// Only the numbers must come through, so other characters beyond ASCII become '?'.
std::string from_utf16(const std::string& bytes, bool big_endian) {
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const unsigned unit = static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)]) * 256U +
                          static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
    if (unit == 0xFEFF) continue;
    const char other = unit == 0x2212 ? '-' : unit == 0xA0 || unit == 0x202F ? ' ' : '?';
    text += unit < 0x80 ? static_cast<char>(unit) : other;
  }
  return text;
}

std::string plain_text(std::string text) {
  if (text.starts_with("\xFE\xFF") || (text.size() > 1 && text[0] == '\0')) {
    text = from_utf16(text, true);
  } else if (text.starts_with("\xFF\xFE") || (text.size() > 1 && text[1] == '\0')) {
    text = from_utf16(text, false);
  }
  if (text.find('\0') != none) throw std::runtime_error("this is not text; save it as CSV");
  for (const char* mark : {"\uFEFF", "\u200B", "\x1A"}) replace_all(text, mark, "");
  for (const char* space : {"\u00A0", "\u202F", "\u2009"}) replace_all(text, space, " ");
  for (const char* end : {"\r\n", "\r"}) replace_all(text, end, "\n");
  replace_all(text, "\u2212", "-");
  return text + '\n';
}

std::string trimmed(const std::string& cell) {
  const std::size_t first = cell.find_first_not_of(" \t");
  return first == none ? "" : cell.substr(first, cell.find_last_not_of(" \t") + 1 - first);
}

/// Starts with '#', but not as a spreadsheet's #N/A, #DIV/0! or ##### does.
bool is_comment(std::string_view rest, char delimiter) {
  if (!rest.starts_with('#')) return false;
  const char after = rest[rest.find_first_not_of("#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0")];
  return !rest.starts_with("#N/A") && after != '!' && after != '?' &&
         (after != delimiter || after == ' ');
}

/// Leaves out empty rows and # comments. Sets `open_quote` to the line of a quote without an end.
std::vector<Row> split(const std::string& text, char delimiter, std::size_t& open_quote) {
  std::vector<Row> rows;
  Row row{1, {}};
  std::string cell;
  std::size_t line = 1;
  open_quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool starts_row = row.cells.empty() && cell.empty() && open_quote == 0;
    if (starts_row && is_comment(std::string_view(text).substr(at), delimiter)) {
      at = text.find('\n', at);
    }
    const char c = text[at];
    if (c == '\n') ++line;
    if (c == '"' && open_quote != 0 && text[at + 1] == '"') {
      cell += text[at++];
    } else if (c == '"' && (open_quote != 0 || trimmed(cell).empty())) {
      open_quote = open_quote != 0 ? 0 : line;
    } else if (open_quote != 0 || (c != delimiter && c != '\n')) {
      cell += c;
    } else {
      if (delimiter != ' ' || !cell.empty()) row.cells.push_back(trimmed(cell));
      cell.clear();
      if (c != '\n') continue;
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) rows.push_back(std::move(row));
      row = {line, {}};
    }
  }
  return rows;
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
      std::size_t open_quote = 0;
      std::ptrdiff_t score = 0;
      for (const Row& row : split(sample, delimiter, open_quote)) {
        // "1,5;2,5" has two numbers either way, but a comma leaves "5;2" over.
        const std::ptrdiff_t numbers = std::ranges::count_if(row.cells, is_number);
        if (numbers > 0) score += 1000 * numbers - std::ssize(row.cells);
      }
      if (score > most) format.delimiter = delimiter;
      most = std::max(most, score);
    }
  }
  std::size_t open_quote = 0;
  std::vector<Row> rows = split(text, format.delimiter, open_quote);
  if (open_quote != 0) Row{open_quote, {}}.refuse("a quote is opened and never closed");
  std::erase_if(rows, [&](const Row& row) { return row.line <= format.skip_lines; });
  return rows;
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
  doubt->first->refuse("\"" + doubt->second +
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
  const Row header = first == rows.begin() ? Row{} : *(first - 1);
  const auto refuse_fragment = [&](const Row& row) {
    const auto holds_number = [&](std::size_t column) { return is_number(row[column]); };
    if (std::ranges::none_of(columns, holds_number)) return;
    row.refuse_cell(*std::ranges::find_if_not(columns, holds_number), '.');
  };
  refuse_fragment(header);
  rows.erase(rows.begin(), first);
  for (; !is_data(rows.back()); rows.pop_back()) refuse_fragment(rows.back());
  std::erase_if(rows, [&](const Row& row) { return row.cells == header.cells; });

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
    if (std::ranges::any_of(row.cells, is_total)) row.refuse("a total is no point; remove the row");
    for (std::size_t c = std::max(columns.back() + 1, header.cells.size()); c < row.cells.size();) {
      if (is_number(row[c++]) && format.columns.empty()) {
        row.refuse("there are more numbers than in other rows; mend it, or choose with --columns");
      }
    }
    for (const std::size_t column : columns) {
      const std::optional<double> value = number(row[column], format.decimal);
      if (!value) row.refuse_cell(column, format.decimal);
      points.values.push_back(*value);
    }
  }
  return points;
}

}  // namespace kmeans
