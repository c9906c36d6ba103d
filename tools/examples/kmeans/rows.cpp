#include "rows.hpp"

#include <csv.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace kmeans {
namespace {

struct Collected {
  std::vector<std::string> cells;
  bool row_ended = true;
};

void add_cell(void* bytes, std::size_t size, void* collected) {
  static_cast<Collected*>(collected)->cells.emplace_back(static_cast<const char*>(bytes), size);
}

void end_row(int, void* collected) { static_cast<Collected*>(collected)->row_ended = true; }

/// Starts with '#', but not as a spreadsheet's #N/A, #DIV/0! or ##### does.
bool is_comment(std::string_view line, char delimiter) {
  if (!line.starts_with('#')) return false;
  const char after = line[line.find_first_not_of("#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0")];
  return !line.starts_with("#N/A") && after != '!' && after != '?' &&
         (after != delimiter || after == ' ');
}

/// At a stray quote, as in `"Big" Joe` or `3" nail`, the rest of the cell is taken as it stands.
/// libcsv's own lenient mode would let the first of these swallow the rows that follow.
void parse_line(csv_parser& parser, std::string_view line, char delimiter, Collected& collected) {
  for (;;) {
    std::size_t done = csv_parse(&parser, line.data(), line.size(), add_cell, end_row, &collected);
    if (done == line.size()) return;
    if (csv_error(&parser) != CSV_EPARSE)
      throw std::runtime_error(csv_strerror(csv_error(&parser)));
    csv_parse(&parser, &delimiter, 1, add_cell, end_row, &collected);
    const std::size_t end = std::min(line.find(delimiter, done), line.size() - 1);
    done = line.substr(0, done).find_last_not_of(" \t") + 1;
    collected.cells.back() += line.substr(done, end - done);
    line.remove_prefix(line[end] == '\n' ? end : end + 1);
  }
}

std::vector<std::string> tidied(std::vector<std::string> cells, char delimiter) {
  if (delimiter == ' ') std::erase(cells, "");
  for (std::string& cell : cells) {
    cell.erase(cell.find_last_not_of(" \t") + 1).erase(0, cell.find_first_not_of(" \t"));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

Table split(std::string_view text, char delimiter) {
  if (delimiter == '"') throw std::runtime_error("a quote cannot be the delimiter");
  csv_parser parser;
  csv_init(&parser, CSV_STRICT | CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(delimiter));

  Table table;
  Collected collected;
  std::size_t first_line = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    text.remove_prefix(line.size());
    if (collected.row_ended) {
      if (is_comment(line, delimiter)) continue;
      collected = {.cells = {}, .row_ended = false};
      first_line = number;
    }
    parse_line(parser, line, delimiter, collected);
    if (!collected.row_ended) continue;
    Row row{first_line, tidied(std::move(collected.cells), delimiter)};
    if (!row.cells.empty()) table.rows.push_back(std::move(row));
  }
  if (!collected.row_ended) table.open_quote_line = first_line;
  return table;
}

}  // namespace kmeans
