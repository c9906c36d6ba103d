#include "threads/thread.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <string>
#include <system_error>

namespace skipring::threads {
namespace {

/// A new thread inherits its creator's mask, so blocking around its creation leaves no gap.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault must still reach its handler, or a crash would leave no report.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// glibc gives a thread the limit of the main thread's stack, but only 2 MiB if there is none.
std::size_t callback_stack_bytes() {
  constexpr std::size_t usual = 8 << 20;
  constexpr std::size_t for_unlimited = 256 << 20;  // address space, until it is used
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  return limit.rlim_cur == RLIM_INFINITY ? for_unlimited
                                         : std::max<std::size_t>(limit.rlim_cur, usual);
}

[[noreturn]] void throw_not_started(const char* name, std::error_code code) {
  throw std::system_error(code, std::string("the thread \"") + name +
                                    "\" cannot start (check the limits on threads and memory: "
                                    "ulimit -u, -v and -s)");
}

}  // namespace

std::thread start_thread(const char* name, std::function<void()> body) {
  const BlockedSignals blocked;
  try {
    return std::thread([name, body = std::move(body)] {
      pthread_setname_np(pthread_self(), name);
      body();
    });
  } catch (const std::system_error& error) {
    throw_not_started(name, error.code());
  }
}

CallbackThread::CallbackThread(const char* name, std::function<void()> body)
    : name_(name), body_(std::move(body)) {
  const auto run = [](void* address) -> void* {
    const auto& self = *static_cast<const CallbackThread*>(address);
    pthread_setname_np(pthread_self(), self.name_);
    self.body_();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, callback_stack_bytes());
  const int code = pthread_create(&handle_, &attributes, run, this);
  pthread_attr_destroy(&attributes);
  if (code != 0) throw_not_started(name, {code, std::generic_category()});
}

CallbackThread::~CallbackThread() { pthread_join(handle_, nullptr); }

}  // namespace skipring::threads
