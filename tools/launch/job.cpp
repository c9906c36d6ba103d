#include "job.hpp"

#include <algorithm>
#include <csignal>
#include <map>

namespace skipring::launch {
namespace {

using namespace std::chrono_literals;

// Time for whoever stopped a rank to resume it, so that it can learn of its exclusion.
constexpr auto patience_with_stopped = 2s;
// Time for an excluded rank to notice, which takes it a failure timeout, and to clean up.
constexpr auto patience_with_running = 20s;
// Time for the other ranks of a job that has failed to say what they have to say.
constexpr auto patience_with_doomed = 1s;

// Nobody sends these from outside: the process has run into a fault, or found one.
bool is_crash(int signal) {
  return signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE ||
         signal == SIGILL || signal == SIGSYS || signal == SIGTRAP;
}

std::string signal_name(int signal) {
  // glibc has these names only from 2.32 on.
  static const std::map<int, std::string> names = {
      {SIGHUP, "HUP"},   {SIGINT, "INT"},   {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},   {SIGTRAP, "TRAP"},
      {SIGABRT, "ABRT"}, {SIGBUS, "BUS"},   {SIGFPE, "FPE"},   {SIGKILL, "KILL"}, {SIGUSR1, "USR1"},
      {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"}, {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"}, {SIGTERM, "TERM"},
      {SIGSTOP, "STOP"}, {SIGTSTP, "TSTP"}, {SIGTTIN, "TTIN"}, {SIGTTOU, "TTOU"}, {SIGXCPU, "XCPU"},
      {SIGXFSZ, "XFSZ"}, {SIGSYS, "SYS"}};
  const auto name = names.find(signal);
  return "signal " + std::to_string(signal) +
         (name == names.end() ? "" : " (SIG" + name->second + ")");
}

}  // namespace

std::string Job::Process::describe() const {
  std::string text = name + " (";
  if (serves_as) text += "serving as rank " + std::to_string(*serves_as) + ", ";
  return text + "pid " + std::to_string(pid) + " on " + host + ")";
}

std::optional<std::string> Job::take(const Report& report) {
  Process& process = processes_[report.process];
  const std::string& event = report.event;
  if (event == "started") {
    process.name = report.value < 0 ? "a spawned process" : "rank " + std::to_string(report.value);
    process.host = report.process.substr(0, report.process.rfind(':'));
  } else if (event == "pid") {
    process.pid = report.value;
  } else if (event == "rank") {
    if (process.name != "rank " + std::to_string(report.value)) process.serves_as = report.value;
  } else if (event == "survive") {
    process.standing = Standing::surviving;
    survives_ = true;
  } else if (event == "fragile") {
    process.fragile = report.value > 0;
  } else if (event == "finished") {
    process.standing = Standing::finished;
  } else if (event == "left") {
    process.standing = Standing::left;
  } else if (event == "excluded") {
    process.standing = Standing::excluded;
    return process.describe() + " was excluded from the job";
  } else if (event == "stopped" || event == "continued") {
    process.stopped = event == "stopped";
    if (process.stopped) return process.describe() + " was stopped by " + signal_name(report.value);
  } else if (event == "exited") {
    return end(process, report.value, "exited with status " + std::to_string(report.value));
  } else if (event == "killed") {
    // An excluded process may well end with an exception that it does not catch.
    process.crashed = is_crash(report.value) && process.standing != Standing::excluded;
    return end(process, 128 + report.value, "was killed by " + signal_name(report.value));
  }
  return std::nullopt;
}

Words Job::lose_node(const std::string& host) {
  Words lines;
  bool is_known = false;
  for (auto& [id, process] : processes_) {
    if (process.host != host) continue;
    is_known = true;
    if (!process.status) lines.push_back(end(process, 1, "was lost with its node").value_or(""));
  }
  // Its ranks have not even started, and the others would wait for them in MPI_Init.
  if (!is_known && !survives_ && !doom_) doom_ = {1, "the job cannot start without " + host};
  return lines;
}

Words Job::missing() const {
  Words lines;
  const auto has_finished = [](const auto& entry) {
    return entry.second.standing == Standing::finished;
  };
  if (std::ranges::none_of(processes_, has_finished)) return lines;
  for (const auto& [id, process] : processes_) {
    if (process.standing == Standing::surviving && !process.status && !process.stopped) {
      lines.push_back(process.describe() + " has not been heard of again");
    }
  }
  return lines;
}

std::optional<std::string> Job::end(Process& process, int status, const std::string& how) {
  process.status = status;
  if (first_failure_ == 0) first_failure_ = status;
  const bool is_fatal = process.standing == Standing::plain ? status != 0 : process.fragile;
  if (is_fatal && rules_.ends_job && !doom_) {
    doom_ = {std::max(status, 1), "the job could not go on without " + process.describe()};
  }
  if (status != 0) return process.describe() + ' ' + how;
  if (process.standing != Standing::surviving) return std::nullopt;
  return process.describe() + ' ' + how + " before its service had shut down";
}

std::optional<std::chrono::seconds> Job::patience() const {
  if (doom_) return patience_with_doomed;
  bool any_ended = false;
  bool any_finished = false;
  bool any_stopped = false;
  bool any_running = false;
  for (const auto& [id, process] : processes_) {
    if (process.status) {
      any_ended = true;
      any_finished |= process.standing == Standing::finished;
    } else if (process.is_needed() && !process.stopped) {
      return std::nullopt;  // it may have hours of work to do after its service
    } else {
      (process.stopped ? any_stopped : any_running) = true;
    }
  }
  if (!survives_ || !any_ended) return std::nullopt;
  if (any_running) return any_finished ? std::optional(patience_with_running) : std::nullopt;
  return any_stopped ? std::optional(patience_with_stopped) : std::nullopt;
}

Verdict Job::verdict(std::optional<int> mpiexec_status) const {
  if (doom_) return *doom_;
  const std::string starter = name_of(rules_.via);
  const int status = mpiexec_status.value_or(0);
  if (status != 0 && !survives_) return {status, ""};
  Verdict cut_short{status, "the job did not finish: " + starter + " ended with status " +
                                std::to_string(status)};
  // srun goes on without a node or a parent, and fails for them in the end.
  if (status != 0 && rules_.via != Via::srun) return cut_short;
  if (!survives_) {
    for (const auto& [id, process] : processes_) {
      if (!process.status) return {1, starter + " ended " + process.describe() + " early"};
    }
    return {first_failure_, ""};
  }

  bool any_finished = false;
  for (const auto& [id, process] : processes_) {
    if (process.is_needed() && process.status != 0) {
      // Nobody can take over what a process does after its service, such as writing results.
      return {process.status.value_or(1),
              "the job failed: " + process.describe() + " did not end well after its service"};
    }
    any_finished |= process.standing == Standing::finished;
  }
  if (!any_finished) {
    if (status != 0) return cut_short;
    return {first_failure_ != 0 ? first_failure_ : 1,
            "the job did not finish: no rank shut its service down in agreement with the others"};
  }
  return judge_losses();
}

Verdict Job::judge_losses() const {
  int lost = 0;
  int crashes = 0;
  const Process* crashed = nullptr;
  for (const auto& [id, process] : processes_) {
    // A spawned process that was not let in has simply exited.
    if (process.is_needed() || (process.standing == Standing::plain && process.status == 0))
      continue;
    ++lost;
    if (process.crashed && crashes++ == 0) crashed = &process;
  }
  if (lost == 0) return {};
  const std::string losses = "the job finished, having lost " + std::to_string(lost) + " of " +
                             std::to_string(processes_.size()) + " processes";
  if (crashed == nullptr) return {0, losses};
  return {rules_.fail_on_crash ? crashed->status.value_or(1) : 0,
          losses + "; " + crashed->describe() +
              (crashes > 1 ? " and " + std::to_string(crashes - 1) + " more" : "") +
              " CRASHED, so there is a fault in the program or in MPI"};
}

}  // namespace skipring::launch
