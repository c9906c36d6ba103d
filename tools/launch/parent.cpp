#include "parent.hpp"

#include "posix.hpp"
#include "report.hpp"
#include "transport/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <filesystem>
#include <sstream>

namespace skipring::launch {
namespace {

constexpr int finalize_timeout_ms = 5000;

std::optional<int> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return std::nullopt;
  return std::atoi(text);
}

// Of the process managers that leave a PMI_FD, only Hydra is known to be fooled by a parent. It
// also takes a PMI-1 command from a rank whose MPI has spoken PMI-2, which Slurm does not.
std::optional<int> descriptor_of_hydra() {
  const int descriptor = transport::inherited_descriptor("PMI_FD", S_IFSOCK);
  if (descriptor < 0 || !number_in("MPI_LOCALNRANKS")) return std::nullopt;
  return descriptor;
}

std::string process_name() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return std::string(host.data()) + ':' + std::to_string(getpid());
}

// Tells MPICH's process manager, in its PMI-1 protocol, that the rank has ended in good order.
void finalize_in_place_of_child(int pmi) {
  if (!write_all(pmi, "cmd=finalize\n")) return;
  // The manager takes it badly if its answer finds nobody.
  pollfd answer{pmi, POLLIN, 0};
  char byte = 0;
  while (poll(&answer, 1, finalize_timeout_ms) > 0 && read(pmi, &byte, 1) == 1 && byte != '\n') {
  }
}

int end_like(int status) {
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  const int signal = WTERMSIG(status);
  const rlimit no_core{0, 0};  // ours must not overwrite the child's
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  std::raise(signal);
  return 128 + signal;
}

class Parent {
 public:
  explicit Parent(std::string token) : token_(std::move(token)) {}

  int run(const Words& program) {
    const int rank = number_in("PMI_RANK").value_or(number_in("PMIX_RANK").value_or(0));
    report("started", number_in("PMI_SPAWNED").value_or(0) != 0 ? -1 : rank);
    child_ = start_child(program, [this] { offer_survival(); });
    words_.write.close();
    report("pid", child_);

    while (!status_) {
      std::array<pollfd, 2> sources{
          {{signals_.descriptor(), POLLIN, 0}, {words_.read.get(), POLLIN, 0}}};
      poll(sources.data(), sources.size(), -1);
      while (const auto signal = signals_.next()) take_signal(*signal);
      pass_words_on();  // after the signals, so that a child's last words are never missed
    }
    // What the child left behind would hold its output open, and mpiexec would wait for that.
    end_descendants();
    if (WIFEXITED(*status_)) {
      report("exited", WEXITSTATUS(*status_));
    } else {
      report("killed", WTERMSIG(*status_));
    }
    if (!survives_ || fragile_ > 0) return end_like(*status_);
    finalize_in_place_of_child(*pmi_);
    return 0;
  }

 private:
  // In the child. Without Hydra's descriptor its death could not be hidden, so nothing is promised.
  void offer_survival() {
    unsetenv("SKIPRING_LAUNCH_FD");
    if (!pmi_) return;
    fcntl(words_.write.get(), F_SETFD, 0);
    setenv("SKIPRING_LAUNCH_FD", std::to_string(words_.write.get()).c_str(), 1);
    // With these two, the library gives each process that it spawns a parent as well.
    setenv("SKIPRING_LAUNCH_PARENT", std::filesystem::read_symlink("/proc/self/exe").c_str(), 1);
    setenv("SKIPRING_LAUNCH_TOKEN", token_.c_str(), 1);
  }

  void report(const std::string& event, int value) const {
    write_all(STDERR_FILENO, encode({name_, event, value}, token_));
  }

  void pass_words_on() {
    unfinished_line_ += words_.read.read_available();
    for (std::size_t end = 0; (end = unfinished_line_.find('\n')) != std::string::npos;) {
      std::istringstream line(unfinished_line_.substr(0, end));
      unfinished_line_.erase(0, end + 1);
      std::string word;
      int value = 0;
      line >> word >> value;
      if (word == "fragile") ++fragile_;
      if (word == "sturdy") --fragile_;
      if (word == "excluded") fragile_ = 0;  // the others wait for it no longer
      if (word == "survive" || word == "excluded" || word == "left" || word == "finished") {
        survives_ = true;
        report(word, 0);
      }
      if (word == "rank") report(word, value);
    }
  }

  void take_signal(const signalfd_siginfo& info) {
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) {
      reap();
    } else if (!status_) {
      // mpiexec signals the whole process group, so the child has those already.
      if (static_cast<pid_t>(info.ssi_pid) != getppid()) kill(child_, signal);
      if (stopped_ && signal != SIGUSR1 && signal != SIGUSR2) kill(child_, SIGKILL);
    }
  }

  void reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
      if (pid != child_) continue;
      stopped_ = WIFSTOPPED(status);
      if (stopped_) {
        report("stopped", WSTOPSIG(status));
      } else if (WIFCONTINUED(status)) {
        report("continued", 0);
      } else {
        status_ = status;
      }
    }
  }

  const std::string token_;
  const std::string name_ = process_name();
  const std::optional<int> pmi_ = descriptor_of_hydra();
  Signals signals_{SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
  Pipe words_ = make_pipe();
  std::string unfinished_line_;
  pid_t child_ = 0;
  bool survives_ = false;
  int fragile_ = 0;
  bool stopped_ = false;
  std::optional<int> status_;
};

}  // namespace

int run_parent(const std::string& token, const Words& program) {
  return Parent(token).run(program);
}

}  // namespace skipring::launch
