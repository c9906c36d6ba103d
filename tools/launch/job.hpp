// What the launcher knows of a job, and its verdict. No I/O.
#pragma once

#include "command_line.hpp"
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
  struct Rules {
    Via via = Via::mpiexec;
    /// No death makes mpiexec or srun end the job, so the launcher must where it is not survived.
    bool ends_job = false;
    bool fail_on_crash = false;
  };

  explicit Job(Rules rules) : rules_(rules) {}

  /// Returns a line for the user, or nothing.
  std::optional<std::string> take(const Report& report);
  /// Returns lines for the user.
  Words lose_node(const std::string& host);
  /// A line for each process whose end nobody has seen. For when the job is over.
  Words missing() const;

  /// If only processes remain that the job has no use for: how long to wait before ending them.
  /// That is so of all after a death that the job cannot survive.
  std::optional<std::chrono::seconds> patience() const;
  bool is_doomed() const { return doom_.has_value(); }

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
    bool fragile = false;
    bool stopped = false;
    bool crashed = false;
    std::optional<int> status;  ///< as a shell gives it: 128 and the signal for a killed one

    std::string describe() const;
    /// Nobody takes over what it has left to do.
    bool is_needed() const { return standing == Standing::finished || standing == Standing::left; }
  };

  std::optional<std::string> end(Process& process, int status, const std::string& how);
  Verdict judge_losses() const;

  Rules rules_;
  std::map<std::string, Process> processes_;
  bool survives_ = false;
  int first_failure_ = 0;
  std::optional<Verdict> doom_;
};

}  // namespace skipring::launch
