#include "runtime/lifecycle.hpp"

#include "runtime/core.hpp"
#include "runtime/exit_watch.hpp"
#include "runtime/progress.hpp"
#include "transport/finalize.hpp"
#include "transport/process_manager.hpp"
#include "transport/spawn/spawn.hpp"
#include "transport/survival/launcher.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <list>

namespace skipring::runtime {
namespace {

/// Drives a network that is closing.
class Lingerer final : Driven, transport::Mesh::Listener {
 public:
  explicit Lingerer(std::unique_ptr<transport::Network> network) : network_(std::move(network)) {
    start_driving(*this, Settings{});
  }
  Lingerer(const Lingerer&) = delete;
  Lingerer& operator=(const Lingerer&) = delete;
  ~Lingerer() {
    closed_.wait(false);
    stop_driving(*this);
  }

 private:
  Turn turn(Clock::time_point now) noexcept override {
    Turn turn;
    try {
      turn.moved = network_->poll(*this);
    } catch (const std::exception&) {
      network_->abandon(now);
    }
    turn.need = network_->need();
    if (network_->closed() && !closed_.exchange(true)) closed_.notify_all();
    return turn;
  }
  bool has_news() const noexcept override { return false; }
  void on_frame(int, wire::Frame) override {}
  void on_link_error(int, const std::string&) override {}

  std::unique_ptr<transport::Network> network_;
  std::atomic<bool> closed_ = false;
};

struct Process {
  std::mutex mutex;
  std::vector<detail::Core*> services;  // in the order of construction
  const detail::Core* manager = nullptr;
  std::list<Lingerer> lingerers;
  std::once_flag hooks;
  std::atomic<bool> has_environment = false;
  std::atomic<bool> surviving = false;
  std::atomic<bool> excluded = false;
  std::atomic<bool> aborting = false;
  std::atomic<bool> skipped_finalize = false;
  std::vector<std::shared_ptr<detail::Core>> kept;
};

// Never destroyed: a static service may outlive other statics.
Process& process() {
  static Process* const instance = [] {
    pthread_atfork([] { process().mutex.lock(); }, [] { process().mutex.unlock(); },
                   [] {
                     in_forked_child = true;
                     for (detail::Core* core : process().services) core->note_fork();
                     process().mutex.unlock();
                   });
    return std::make_unique<Process>().release();
  }();
  return *instance;
}

/// As exit() does last. The streams stay open, without buffers.
void flush_streams() {
  std::cout.flush();
  std::clog.flush();
  fcloseall();
}

bool has_services() {
  const std::lock_guard lock(process().mutex);
  return !process().services.empty();
}

/// A process that exits with a failure waits for no other rank. It runs the program's handlers and
/// destructors, and then ends the job, since not every launcher would. The job of a process that
/// may die goes on, as after any death.
[[gnu::destructor]] void end_failing_exit() {
  const int status = failing_exit_status();
  if (status == 0 || in_forked_child || process().aborting || !transport::mpi_is_running()) return;
  if (mpi_called_exit()) return;
  if (process().surviving || !(process().skipped_finalize || has_services())) return;
  abort_because("this process exits while other ranks may be waiting for it", status);
}

void shut_down_what_is_left() {
  if (in_forked_child) return;
  if (const int status = failing_exit_status(); status != 0 && has_services()) {
    end_failing_exit();  // now, because the program's MPI_Finalize would not return
    flush_streams();
    std::_Exit(status);
  }
  loader::Plugins::keep_for_good();
  std::vector<std::shared_ptr<detail::Core>> left;
  std::list<Lingerer> lingerers;
  {
    const std::lock_guard lock(process().mutex);
    for (detail::Core* core : process().services) left.push_back(core->shared_from_this());
  }
  // All begin at once, so that their order cannot matter.
  for (const auto& core : left) core->begin_shutdown();
  for (auto core = left.rbegin(); core != left.rend(); ++core) (*core)->shut_down_quietly();
  const std::lock_guard lock(process().mutex);
  lingerers.swap(process().lingerers);
}

}  // namespace

void register_service(detail::Core& core) {
  std::call_once(process().hooks, [] { transport::call_at_finalize(shut_down_what_is_left); });
  watch_exit();
  watch_exit_of_this_thread();
  const std::lock_guard lock(process().mutex);
  process().services.push_back(&core);
}

void unregister_service(detail::Core& core) {
  if (failing_exit_status() != 0) loader::Plugins::keep_for_good();
  const std::lock_guard lock(process().mutex);
  std::erase(process().services, &core);
  if (process().manager == &core) process().manager = nullptr;
}

void keep_for_ever(std::shared_ptr<detail::Core> core) {
  const std::lock_guard lock(process().mutex);
  process().kept.push_back(std::move(core));
}

void check_may_manage_processes(const detail::Core* core) {
  if (!process().has_environment) {
    throw Error(Errc::unsupported,
                "survive_failures, spares and resize() decide how the process ends: let a "
                "skipring::Environment start MPI");
  }
  const std::lock_guard lock(process().mutex);
  if (process().manager != nullptr && process().manager != core) {
    throw Error(Errc::unsupported,
                "survive_failures, spares and resize() serve one service per process, and another "
                "service uses them: shut that one down first");
  }
}

void manage_processes(const detail::Core& core) {
  const std::lock_guard lock(process().mutex);
  process().manager = &core;
}

void begin_surviving() {
  process().surviving = true;
  transport::tell_launcher(transport::Standing::survive);
}

void note_excluded() {
  process().excluded = true;
  transport::tell_launcher(transport::Standing::excluded);
}

void linger(std::unique_ptr<transport::Network> network) {
  std::list<Lingerer> one;
  one.emplace_back(std::move(network));
  const std::lock_guard lock(process().mutex);
  process().lingerers.splice(process().lingerers.end(), one);
}

void abort_because(std::string_view reason, int status) {
  process().aborting = true;  // MPI_Abort may call exit()
  if (in_forked_child) {
    // Its buffers are the parent's, and the log's lock may be taken.
    dprintf(STDERR_FILENO, "skipring: %.*s\n", static_cast<int>(reason.size()), reason.data());
    std::_Exit(status);
  }
  flush_streams();
  const int rank = transport::mpi_is_running() ? transport::world_rank() : 0;
  Log(rank, LogLevel::error, nullptr)
      .write(LogLevel::error,
             std::string(reason) + ": aborting the job with status " + std::to_string(status));
  transport::abort_job(status);
}

void exit_unneeded() {
  environment_ends(true, false);
  std::exit(EXIT_SUCCESS);
}

bool has_environment() { return process().has_environment; }

void environment_began(bool started_mpi) {
  Process& self = process();  // from here on, a fork is noticed
  if (!started_mpi) return;
  self.has_environment = true;
  watch_exit();
  watch_exit_of_this_thread();
}

void environment_ends(bool started_mpi, bool unwinding) noexcept {
  if (in_forked_child || process().aborting || !transport::mpi_is_running()) return;
  if (unwinding && !process().excluded) abort_because("an exception unwound the Environment");
  if (transport::awaits_joining()) {
    transport::join([](const wire::Slice&) { return "it ended without constructing a Service"; });
  }
  if (failing_exit_status() != 0) {
    if (started_mpi) process().skipped_finalize = true;
    return;
  }
  if (started_mpi) shut_down_what_is_left();
  if (Failure::any_unseen() && !process().excluded) {
    abort_because("a service failed, and this rank never saw that as an exception");
  }
  // After a death MPI_Finalize hangs, and a death may come at any moment.
  if (started_mpi && !process().surviving) transport::finalize_mpi();
}

}  // namespace skipring::runtime
