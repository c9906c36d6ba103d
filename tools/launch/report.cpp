#include "report.hpp"

#include <algorithm>
#include <sstream>

namespace skipring::launch {
namespace {

constexpr auto npos = std::string_view::npos;

// The number is the version of the format.
std::string marker(std::string_view token) { return "\036skipring-1-" + std::string(token) + ' '; }

// Where the label starts that `text` ends with, whole or begun; else the size of `text`.
std::size_t label_start(std::string_view text, ReportFilter::Label label) {
  if (label == ReportFilter::Label::none) return text.size();
  if (label == ReportFilter::Label::of_srun) {
    const std::size_t line = text.rfind('\n') + 1;
    const std::size_t close = text.find_first_not_of(" 0123456789", line);
    return close == npos || std::string_view(": ").starts_with(text.substr(close)) ? line
                                                                                   : text.size();
  }
  const std::size_t open = text.rfind('[');
  if (open == npos) return text.size();
  const std::size_t close = text.find_first_not_of("0123456789", open + 1);
  return close == npos || std::string_view("] ").starts_with(text.substr(close)) ? open
                                                                                 : text.size();
}

}  // namespace

std::string encode(const Report& report, std::string_view token) {
  return marker(token) + report.process + ' ' + report.event + ' ' + std::to_string(report.value) +
         '\n';
}

ReportFilter::ReportFilter(std::string_view token, Label label)
    : marker_(marker(token)), label_(label) {}

ReportFilter::Output ReportFilter::feed(std::string_view piece) {
  held_ += piece;
  Output output;
  std::string_view rest = held_;
  while (true) {
    std::size_t start = rest.find(marker_);
    if (start == npos) {
      start = rest.rfind(marker_.front());
      if (start == npos || !marker_.starts_with(rest.substr(start))) start = rest.size();
    }
    const std::size_t text_size = label_start(rest.substr(0, start), label_);
    output.text += rest.substr(0, text_size);

    const std::size_t end = rest.find('\n', start);
    if (end == npos) {
      held_ = std::string(rest.substr(text_size));
      find_failed_nodes(output);
      return output;
    }
    start += marker_.size();
    std::istringstream fields(std::string(rest.substr(start, end - start)));
    if (Report report; fields >> report.process >> report.event >> report.value) {
      output.reports.push_back(std::move(report));
    }
    rest.remove_prefix(end + 1);
  }
}

// Nobody is left on such a node to report, and srun has no other way to tell.
void ReportFilter::find_failed_nodes(Output& output) {
  constexpr std::string_view words = "srun: error: Node failure on ";
  constexpr std::size_t longest_line = 1024;
  line_ += output.text;
  std::string_view rest = line_;
  for (std::size_t end = 0; (end = rest.find('\n')) != npos; rest.remove_prefix(end + 1)) {
    const std::size_t start = rest.substr(0, end).find(words);
    if (start == npos) continue;
    output.failed_nodes.emplace_back(rest.substr(0, end).substr(start + words.size()));
  }
  line_ = std::string(rest.substr(rest.size() - std::min(rest.size(), longest_line)));
}

}  // namespace skipring::launch
