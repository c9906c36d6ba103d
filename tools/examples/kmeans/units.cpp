#include "units.hpp"

#include <algorithm>
#include <set>

namespace kmeans {
namespace {

// Letters that more often name a column, such as t, a, d and x, are left out.
constexpr std::string_view prefixes = " k c m µ μ u n M G h ";
constexpr std::string_view symbols = " m g s l L A V W Wh J N K Hz Pa bar mol eV B Ω ";
constexpr std::string_view words =
    " % ° °C °F C F deg degC degF degrees rad h hr hours min minutes sec seconds days yr years in"
    " inch inches ft feet mi miles mph meters metres lb lbs oz grams ppm rpm psi dB kcal px pixels"
    " count counts pcs percent USD EUR GBP $ € £ ";

bool is_listed(std::string_view list, std::string_view word) {
  return list.find(std::string(" ").append(word).append(" ")) != list.npos;
}

bool is_symbol(std::string_view word) {
  for (std::size_t cut = 1; cut < word.size(); ++cut) {
    if (is_listed(prefixes, word.substr(0, cut)) && is_listed(symbols, word.substr(cut))) {
      return true;
    }
  }
  return is_listed(symbols, word) || is_listed(words, word);
}

/// Anything in brackets, a dash for none, or symbols with powers, as in kg/m^3.
bool is_unit(std::string_view cell) {
  if (cell.starts_with('[') || cell.starts_with('(') || cell == "-") return true;
  bool any = false;
  while (!cell.empty()) {
    std::string_view word = cell.substr(0, cell.find_first_of(" /*^.-123"));
    cell.remove_prefix(std::min(word.size() + 1, cell.size()));
    if (word.ends_with("²") || word.ends_with("³")) word.remove_suffix(sizeof "²" - 1);
    if (!word.empty() && !is_symbol(word)) return false;
    any |= !word.empty();
  }
  return any;
}

}  // namespace

bool holds_units(const Row& row, const Row& above, const std::vector<std::size_t>& columns) {
  std::set<std::string_view> names;
  std::set<std::string_view> texts;
  std::size_t filled = 0;
  std::size_t units = 0;
  for (const std::size_t column : columns) {
    const bool numbers_the_rows = column == 0 && columns.size() > 1 && row[0].empty();
    if (numbers_the_rows) continue;
    if (above[column].empty() || !names.insert(above[column]).second) return false;
    if (row[column].empty()) continue;
    ++filled;
    texts.insert(row[column]);
    units += is_unit(row[column]) ? 1 : 0;
  }
  // Names do not repeat and are not left out, but units do and are.
  return 2 * units > filled || texts.size() < names.size() ||
         is_listed(" unit units Unit Units ", row[0]);
}

}  // namespace kmeans
