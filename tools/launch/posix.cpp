#include "posix.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>

namespace skipring::launch {
namespace {

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

int open_signals(std::initializer_list<int> signals) {
  std::signal(SIGCHLD, SIG_DFL);  // if it came ignored, children would vanish without a status
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  const int descriptor = checked(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
  sigaddset(&set, SIGPIPE);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  return descriptor;
}

std::vector<pid_t> children() {
  std::vector<pid_t> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const pid_t pid = std::atoi(entry.path().filename().c_str());
    // waitid() refuses any process that is not our child.
    siginfo_t info{};
    if (pid > 0 && waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) == 0) {
      found.push_back(pid);
    }
  }
  return found;
}

}  // namespace

void Descriptor::close() {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

std::string Descriptor::read_available() {
  if (number_ < 0) return {};
  std::array<char, 65536> buffer;
  const ssize_t size = ::read(number_, buffer.data(), buffer.size());
  if (size > 0) return {buffer.data(), static_cast<std::size_t>(size)};
  if (size == 0 || (errno != EAGAIN && errno != EINTR)) close();
  return {};
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Signals::Signals(std::initializer_list<int> signals) : descriptor_(open_signals(signals)) {}

std::optional<signalfd_siginfo> Signals::next() {
  signalfd_siginfo info{};
  if (::read(descriptor_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return info;
}

pid_t start_child(const Words& command, const std::function<void()>& prepare) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t parent = getpid();
  const pid_t child = checked(fork(), "fork");
  if (child != 0) return child;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  prepare();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  Words words = command;
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  const std::string cause = std::strerror(errno);
  say("cannot start '" + command[0] + "': " + cause);
  _exit(127);
}

std::string output_of(const std::string& program) {
  Pipe output = make_pipe();
  const pid_t child = start_child({program}, [&] {
    dup2(output.write.get(), STDOUT_FILENO);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
  });
  output.write.close();
  std::string text;
  while (output.read.get() >= 0) {
    pollfd readable{output.read.get(), POLLIN, 0};
    poll(&readable, 1, -1);
    text += output.read.read_available();
  }
  waitpid(child, nullptr, 0);
  return text;
}

void end_descendants() {
  // The children of each one that is killed become ours, for the next round.
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    const auto found = children();
    if (found.empty()) return;
    for (const pid_t pid : found) {
      if (kill(pid, SIGKILL) != 0) return;
      waitpid(pid, nullptr, 0);
    }
  }
}

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t size = ::write(descriptor, text.data(), text.size());
    if (size >= 0) {
      text.remove_prefix(static_cast<std::size_t>(size));
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void say(const std::string& line) { write_all(STDERR_FILENO, "skipring-launch: " + line + '\n'); }

}  // namespace skipring::launch
