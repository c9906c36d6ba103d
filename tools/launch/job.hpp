// What the launcher knows of a job, and its verdict. No I/O.
#pragma once

#include "report.hpp"

#include <chrono>
#include <map>
#include <optional>
#include <string>

namespace skipring::launch {

struct Verdict {
  int status = 0;
  std::string explanation;  ///< empty if there is nothing to say
};

class Job {
 public:
  /// Returns a line for the user, or nothing.
  std::optional<std::string> take(const Report& report);

  /// If only processes remain that the job has no use for: how long to wait before ending them.
  std::optional<std::chrono::seconds> patience() const;

  /// `mpiexec_status` is empty if the launcher ended the remaining processes itself.
  Verdict verdict(std::optional<int> mpiexec_status) const;

 private:
  enum class Standing { plain, surviving, excluded, left, finished };
  struct Process {
    std::string name;
    std::string host;
    int pid = 0;
    std::optional<int> serves_as;
    Standing standing = Standing::plain;
    bool stopped = false;
    std::optional<int> status;  ///< as a shell gives it: 128 and the signal for a killed one

    std::string describe() const;
  };

  std::optional<std::string> end(Process& process, int status, const std::string& how);

  std::map<std::string, Process> processes_;
  bool survives_ = false;
  int first_failure_ = 0;
};

}  // namespace skipring::launch
