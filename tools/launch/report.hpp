// What each rank's parent tells the launcher. Reports travel inside standard error, which mpiexec
// or srun already carries from every host, so the launcher needs no port of its own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skipring::launch {

struct Report {
  std::string process;  ///< "host:pid" of the parent, unique in the job
  std::string event;    ///< a word from the library, or from the parent itself
  int value = 0;

  bool operator==(const Report&) const = default;
};

/// One line. `token` is the job's own, so that a program's output is never taken for a report.
std::string encode(const Report& report, std::string_view token);

/// Separates the reports from the rest of standard error, however the stream is cut into pieces.
class ReportFilter {
 public:
  struct Output {
    std::string text;
    std::vector<Report> reports;
    std::vector<std::string> failed_nodes;  ///< as srun has told in the text
  };

  /// What is put before each line, and so before each report: "[12] " or " 12: ".
  enum class Label { none, of_mpiexec, of_srun };

  ReportFilter(std::string_view token, Label label);

  Output feed(std::string_view piece);
  /// What was held back because it might have begun a report.
  const std::string& rest() const { return held_; }

 private:
  void find_failed_nodes(Output& output);

  std::string marker_;
  Label label_;
  std::string held_;
  std::string line_;  // the end of the text's unfinished line
};

}  // namespace skipring::launch
