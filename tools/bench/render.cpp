// The report as a table, as Markdown and as a plot.
#include "report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace bench {
namespace {

using Cells = std::array<std::string, 7>;

std::string show_ratio(const Row& row) {
  return show_number(row.value()) + (row.ratio == Ratio::sooner ? "x sooner" : "x");
}

std::string show_target(const Row& row) {
  if (!row.target) return "";
  std::ostringstream text;
  text << (row.ratio == Ratio::cost ? "<= " : ">= ") << *row.target << "x, "
       << (*row.met() ? "met" : "MISSED");
  return text.str();
}

std::vector<Cells> cells_of(const Report& report) {
  std::vector<Cells> lines{
      {"Work", "Ranks", "Median", "Baseline", "Its median", "Ratio", "Target"}};
  for (const Row& row : report.rows) {
    lines.push_back({row.work, std::to_string(row.ranks),
                     show_number(median(row.ours)) + ' ' + row.unit, row.baseline,
                     show_number(median(row.theirs)) + ' ' + row.unit, show_ratio(row),
                     show_target(row)});
  }
  return lines;
}

std::string caption(const Report& report) {
  return "Measured on " + report.machine + ".\n" +
         (report.quick ? "A quick run: too short for its figures to be trusted.\n" : "");
}

std::string escaped_for_xml(const std::string& text) {
  std::string result;
  for (const char c : text) {
    result += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return result;
}

/// Turns a ratio so that more is better.
double advantage(const Row& row, double ratio) {
  return row.ratio == Ratio::cost ? 1 / ratio : ratio;
}

}  // namespace

std::string show_number(double value) {
  const bool plain = value == 0 || !std::isfinite(value);
  const int magnitude = plain ? 2 : static_cast<int>(std::floor(std::log10(std::abs(value))));
  std::ostringstream text;
  text << std::fixed << std::setprecision(std::max(0, 2 - magnitude)) << value;
  return text.str();
}

std::string to_table(const Report& report) {
  const auto lines = cells_of(report);
  std::array<std::size_t, Cells().size()> widths{};
  for (const Cells& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  std::string text;
  for (const Cells& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      text.append(cells[i]).append(widths[i] - cells[i].size() + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1).append("\n");
  }
  return text + '\n' + caption(report);
}

std::string to_markdown(const Report& report) {
  std::string text;
  for (const Cells& cells : cells_of(report)) {
    const bool heading = text.empty();
    for (const std::string& cell : cells) {
      text += "| ";
      for (const char c : cell) text += c == '|' ? "\\|" : std::string(1, c);
      text += ' ';
    }
    text += heading ? "|\n|---|--:|--:|---|--:|--:|---|\n" : "|\n";
  }
  return text + '\n' + caption(report);
}

std::string to_svg(const Report& report) {
  constexpr int left = 560, width = 480, top = 56, line = 32, margin = 60;
  static constexpr double lowest_power = -2, highest_power = 3;
  const auto x_of = [](double value) {
    const double power = std::log10(value);
    const double shown = std::isnan(power) ? 0 : std::clamp(power, lowest_power, highest_power);
    return left + std::lround((shown - lowest_power) / (highest_power - lowest_power) * width);
  };
  const int bottom = top + line * static_cast<int>(report.rows.size());

  std::ostringstream svg;
  const auto text = [&](long x, int y, const char* attributes, const std::string& words) {
    svg << "<text x='" << x << "' y='" << y << "' " << attributes << '>' << escaped_for_xml(words)
        << "</text>\n";
  };
  const auto box = [&](long x, int y, long w, int h, const char* colour) {
    svg << "<rect x='" << x << "' y='" << y << "' width='" << w << "' height='" << h << "' fill='"
        << colour << "'/>\n";
  };

  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='" << left + width + margin << "' height='"
      << bottom + 32 << "' font-family='sans-serif' font-size='12'>\n";
  box(0, 0, left + width + margin, bottom + 32, "#fff");
  text(12, 22, "font-size='14' font-weight='bold'",
       "Times better than the baseline (log scale; a black mark is the target)");
  for (const char* tick : {"0.01", "0.1", "1", "10", "100", "1000"}) {
    const long x = x_of(std::stod(tick));
    box(x, top - 6, 1, bottom - top + 6, "#ddd");
    text(x, top - 12, "text-anchor='middle' fill='#555'", std::string(tick) + 'x');
  }

  int y = top;
  for (const Row& row : report.rows) {
    const double value = advantage(row, row.value());
    const long from = std::min(x_of(1), x_of(value)), to = std::max(x_of(1), x_of(value));
    const long mark = row.target ? x_of(advantage(row, *row.target)) : 0;
    text(left - 12, y + 13, "text-anchor='end'",
         row.work + " (" + std::to_string(row.ranks) + " ranks)");
    text(left - 12, y + 26, "text-anchor='end' font-size='10' fill='#666'", "vs " + row.baseline);
    box(from, y + 8, std::max(1L, to - from), 16, value >= 1 ? "#3b7fb8" : "#e08a2e");
    if (row.target) box(mark - 1, y + 4, 2, 24, "#000");
    text(std::max(to, mark) + 6, y + 20, "", show_number(value) + 'x');
    y += line;
  }
  text(12, bottom + 20, "font-size='10' fill='#666'", report.machine);
  svg << "</svg>\n";
  return svg.str();
}

}  // namespace bench
