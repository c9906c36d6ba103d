#pragma once

#include <pthread.h>

#include <functional>
#include <thread>

namespace skipring::threads {

/// Starts a named thread on which none of the application's signal handlers can run.
std::thread start_thread(const char* name, std::function<void()> body);

/// A named thread for the application's code. It has its creator's signal mask, which the processes
/// that it starts inherit, and a stack like that of a main thread. The destructor joins it.
class CallbackThread {
 public:
  CallbackThread(const char* name, std::function<void()> body);
  CallbackThread(const CallbackThread&) = delete;
  CallbackThread& operator=(const CallbackThread&) = delete;
  ~CallbackThread();

 private:
  const char* name_;
  std::function<void()> body_;
  pthread_t handle_{};
};

}  // namespace skipring::threads
