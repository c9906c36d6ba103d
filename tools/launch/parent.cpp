#include "parent.hpp"

#include "posix.hpp"
#include "report.hpp"
#include "transport/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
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

int pmi_descriptor() { return transport::inherited_descriptor("PMI_FD", S_IFSOCK); }

bool is_under_srun() { return std::getenv(srun_variable) != nullptr; }

/// The process managers under which a job can outlive a rank.
enum class Manager { other, hydra, slurm_pmi2, ulfm };

Manager find_manager() {
  if (is_under_srun()) return pmi_descriptor() >= 0 ? Manager::slurm_pmi2 : Manager::other;
  if (pmi_descriptor() >= 0 && number_in("MPI_LOCALNRANKS")) return Manager::hydra;
  return number_in("OMPI_MCA_mpi_ft_enable") == 1 ? Manager::ulfm : Manager::other;
}

std::string host_name() {
  // srun tells of a node's failure by this name.
  if (const char* node = std::getenv("SLURMD_NODENAME"); node != nullptr && is_under_srun()) {
    return node;
  }
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

// Tells Hydra that the rank has ended in good order. It takes this PMI-1 command even for a rank
// whose MPI has spoken PMI-2.
void finalize_in_place_of_child() {
  const int pmi = pmi_descriptor();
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
    const int rank =
        number_in("PMI_RANK")
            .value_or(number_in("PMIX_RANK").value_or(number_in("SLURM_PROCID").value_or(0)));
    const bool is_spawned =
        number_in("PMI_SPAWNED").value_or(0) != 0 || std::getenv("OMPI_PARENT_PORT") != nullptr;
    report("started", is_spawned ? -1 : rank);
    child_ = start_child(program, [this] { offer_survival(); });
    words_.write.close();
    report("pid", child_);

    // Open MPI's daemon leaves its ranks behind if it is killed. The signal only ends the poll.
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    while (!status_) {
      if (getppid() != daemon_) kill(child_, SIGKILL);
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
    if (manager_ == Manager::hydra) finalize_in_place_of_child();
    return 0;
  }

 private:
  // In the child. Under another manager its death would end the job, so nothing is promised.
  void offer_survival() {
    unsetenv("SKIPRING_LAUNCH_FD");
    if (manager_ == Manager::other) return;
    setenv("SKIPRING_LAUNCH_NODE", node_.c_str(), 1);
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
      const bool was_fragile = survives_ && fragile_ > 0;
      if (word == "fragile") ++fragile_;
      if (word == "sturdy") --fragile_;
      if (word == "excluded") fragile_ = 0;  // the others wait for it no longer
      if (word == "survive" || word == "excluded" || word == "left" || word == "finished") {
        survives_ = true;
        report(word, 0);
      }
      if (word == "rank") report(word, value);
      if (was_fragile != (survives_ && fragile_ > 0)) report("fragile", was_fragile ? 0 : 1);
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
  const std::string name_ = host_name() + ':' + std::to_string(getpid());
  /// Each process manager has one on a node, which starts all the parents there.
  const pid_t daemon_ = getppid();
  const std::string node_ = host_name() + ':' + std::to_string(daemon_);
  const Manager manager_ = find_manager();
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
