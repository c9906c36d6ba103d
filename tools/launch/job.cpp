#include "job.hpp"

#include <csignal>
#include <map>

namespace skipring::launch {
namespace {

using namespace std::chrono_literals;

// Time for whoever stopped a rank to resume it, so that it can learn of its exclusion.
constexpr auto patience_with_stopped = 2s;
// Time for an excluded rank to notice, which takes it a failure timeout, and to clean up.
constexpr auto patience_with_running = 20s;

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
    return end(process, 128 + report.value, "was killed by " + signal_name(report.value));
  }
  return std::nullopt;
}

std::optional<std::string> Job::end(Process& process, int status, const std::string& how) {
  process.status = status;
  if (first_failure_ == 0) first_failure_ = status;
  if (status != 0) return process.describe() + ' ' + how;
  if (process.standing != Standing::surviving) return std::nullopt;
  return process.describe() + ' ' + how + " before its service had shut down";
}

std::optional<std::chrono::seconds> Job::patience() const {
  bool any_ended = false;
  bool any_finished = false;
  bool any_stopped = false;
  bool any_running = false;
  for (const auto& [id, process] : processes_) {
    const bool needed =
        process.standing == Standing::finished || process.standing == Standing::left;
    if (process.status) {
      any_ended = true;
      any_finished |= process.standing == Standing::finished;
    } else if (needed && !process.stopped) {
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
  if (const int status = mpiexec_status.value_or(0); status != 0) {
    if (!survives_) return {status, ""};
    return {status, "the job did not finish: mpiexec ended with status " + std::to_string(status)};
  }
  if (!survives_) {
    for (const auto& [id, process] : processes_) {
      if (!process.status) return {1, "mpiexec ended " + process.describe() + " early"};
    }
    return {first_failure_, ""};
  }

  bool any_finished = false;
  int lost = 0;
  for (const auto& [id, process] : processes_) {
    if (process.standing != Standing::finished && process.standing != Standing::left) {
      // A spawned process that was not let in has simply exited.
      if (process.standing != Standing::plain || process.status != 0) ++lost;
    } else if (process.status != 0) {
      // Nobody can take over what a process does after its service, such as writing results.
      return {process.status.value_or(1),
              "the job failed: " + process.describe() + " did not end well after its service"};
    }
    any_finished |= process.standing == Standing::finished;
  }
  if (!any_finished) {
    return {first_failure_ != 0 ? first_failure_ : 1,
            "the job did not finish: no rank shut its service down in agreement with the others"};
  }
  if (lost == 0) return {};
  return {0, "the job finished, having lost " + std::to_string(lost) + " of " +
                 std::to_string(processes_.size()) + " processes"};
}

}  // namespace skipring::launch
