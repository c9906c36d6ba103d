// The few system services that the launcher and the ranks' parents share. Both have one thread.
#pragma once

#include "command_line.hpp"

#include <sys/signalfd.h>
#include <sys/types.h>

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace skipring::launch {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() { close(); }

  /// -1 once closed, which poll() skips.
  int get() const { return number_; }
  void close();
  /// All that can be read without waiting, up to a limit. Closes the descriptor at its end.
  std::string read_available();

 private:
  int number_;
};

struct Pipe {
  Descriptor read;  ///< never blocks
  Descriptor write;
};
Pipe make_pipe();

/// Turns signals into something that poll() can wait for. SIGPIPE is held back as well.
class Signals {
 public:
  Signals(std::initializer_list<int> signals);
  int descriptor() const { return descriptor_.get(); }
  std::optional<signalfd_siginfo> next();

 private:
  Descriptor descriptor_;
};

/// Starts a child that dies with this process, and whose orphans become our children.
/// `prepare` runs in the child. If the command cannot start, the child says why and exits with 127.
pid_t start_child(const Words& command, const std::function<void()>& prepare);

/// What a program prints on standard output; nothing if it cannot be started.
std::string output_of(const std::string& program);

/// Kills and reaps every descendant of this process.
void end_descendants();

/// Returns false if the reader is gone.
bool write_all(int descriptor, std::string_view text);

/// One line on standard error, under the launcher's name.
void say(const std::string& line);

}  // namespace skipring::launch
