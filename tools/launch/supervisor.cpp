#include "supervisor.hpp"

#include "job.hpp"
#include "posix.hpp"
#include "starter.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <random>

namespace skipring::launch {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto time_to_obey_user = 10s;
constexpr auto time_to_obey_launcher = 3s;

ReportFilter::Label label_of(const CommandLine& line) {
  using Label = ReportFilter::Label;
  if (!line.labelled) return Label::none;
  return line.via == Via::srun ? Label::of_srun : Label::of_mpiexec;
}

/// It says "mpiexec" for srun too.
class Supervisor {
 public:
  Supervisor(const CommandLine& line, const Starter& starter)
      : via_(line.via),
        filter_(token_, label_of(line)),
        job_({line.via, starter.outlives_deaths, line.fail_on_crash}) {
    const std::string self = std::filesystem::read_symlink("/proc/self/exe");
    Words command = mpiexec_arguments(line, {self, "--parent", token_});
    command.insert(command.begin(), starter.command.begin(), starter.command.end());
    mpiexec_ = start_child(command, [this] {
      dup2(errors_.write.get(), STDERR_FILENO);
      std::signal(SIGINT, SIG_DFL);  // a shell starts background jobs with it ignored
      if (!shares_terminal_) setpgid(0, 0);
    });
    errors_.write.close();
  }

  int run() {
    while (!mpiexec_status_) {
      std::array<pollfd, 2> sources{
          {{signals_.descriptor(), POLLIN, 0}, {errors_.read.get(), POLLIN, 0}}};
      poll(sources.data(), sources.size(), milliseconds_left());
      while (const auto signal = signals_.next()) take_signal(*signal);
      read_errors();
      if (!mpiexec_status_ && deadline_ && Clock::now() >= *deadline_) lose_patience();
    }
    end_descendants();
    while (read_errors()) {
    }
    write_all(STDERR_FILENO, filter_.rest());

    if (interrupted_by_ != 0) {
      say("the job was interrupted by signal " + std::to_string(interrupted_by_));
      return 128 + interrupted_by_;
    }
    for (const std::string& line : job_.missing()) say(line);
    const Verdict verdict = job_.verdict(ending_ ? std::nullopt : mpiexec_status_);
    if (!verdict.explanation.empty()) say(verdict.explanation);
    return verdict.status;
  }

 private:
  int milliseconds_left() const {
    if (!deadline_) return -1;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - Clock::now());
    return static_cast<int>(std::max(left, 0ms).count());
  }

  bool read_errors() {
    const std::string piece = errors_.read.read_available();
    const auto [text, reports, failed_nodes] = filter_.feed(piece);
    write_all(STDERR_FILENO, text);
    for (const Report& report : reports) {
      const auto line = job_.take(report);
      if (line && interrupted_by_ == 0) say(*line);
    }
    for (const std::string& node : via_ == Via::srun ? failed_nodes : Words()) {
      for (const std::string& line : job_.lose_node(node)) say(line);
    }
    if (!(reports.empty() && failed_nodes.empty()) && !ending_) {
      const auto patience = job_.patience();
      deadline_ = patience ? std::optional(Clock::now() + *patience) : std::nullopt;
    }
    return !piece.empty();
  }

  void take_signal(const signalfd_siginfo& info) {
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) {
      reap();
    } else if (mpiexec_status_) {
      return;
    } else if (signal == SIGUSR1) {
      kill(mpiexec_, signal);
    } else if (interrupted_by_ != 0) {
      if (signal == SIGINT && info.ssi_code == SI_KERNEL) kill(mpiexec_, SIGKILL);
    } else {
      // The terminal's Ctrl-C has reached mpiexec too, and a second one would make it abort.
      if (!shares_terminal_ || info.ssi_code != SI_KERNEL) {
        kill(mpiexec_, signal == SIGHUP ? SIGTERM : signal);
      }
      interrupted_by_ = signal;
      ending_ = true;
      deadline_ = Clock::now() + time_to_obey_user;
    }
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (pid != mpiexec_) continue;
      mpiexec_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }

  // mpiexec passes SIGTERM to every host. If it is killed, its proxies kill their ranks.
  void lose_patience() {
    if (!ending_) {
      say(job_.is_doomed() ? "ending the job"
                           : "ending the processes that are stopped or no longer part of the job");
    }
    kill(mpiexec_, ending_ ? SIGKILL : SIGTERM);
    ending_ = true;
    deadline_ = Clock::now() + time_to_obey_launcher;
  }

  const Via via_;
  const std::string token_ = std::to_string(std::random_device()());
  /// Only in the terminal's own process group can mpiexec read from it.
  const bool shares_terminal_ = isatty(STDIN_FILENO) != 0;
  Signals signals_{SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1};
  Pipe errors_ = make_pipe();
  ReportFilter filter_;
  Job job_;
  pid_t mpiexec_ = 0;
  std::optional<int> mpiexec_status_;
  std::optional<Clock::time_point> deadline_;
  bool ending_ = false;
  int interrupted_by_ = 0;
};

}  // namespace

int supervise(const CommandLine& line) { return Supervisor(line, prepare_starter(line)).run(); }

}  // namespace skipring::launch
