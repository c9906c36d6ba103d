#include "runtime/job/process_end.hpp"

#include "observe/log.hpp"
#include "runtime/job/exit_watch.hpp"
#include "runtime/job/lingerer.hpp"
#include "runtime/job/services.hpp"
#include "runtime/status.hpp"
#include "transport/finalize.hpp"
#include "transport/process_manager.hpp"
#include "transport/spawn/spawn.hpp"
#include "transport/survival/launcher.hpp"
#include "transport/survival/ulfm.hpp"

#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <mutex>

namespace skipring::runtime {
namespace {

struct Process {
  std::atomic<bool> has_environment = false;
  std::atomic<bool> adopted_mpi = false;
  std::atomic<void (*)()> before_end = nullptr;
  std::atomic<bool> surviving = false;
  std::atomic<bool> excluded = false;
  std::atomic<bool> aborting = false;
  std::atomic<bool> skipped_finalize = false;
};
constinit Process this_process;

/// As exit() does last. The streams stay open, without buffers.
void flush_streams() {
  std::cout.flush();
  std::clog.flush();
  fcloseall();
}

/// A process that exits with a failure waits for no other rank. It runs the program's handlers and
/// destructors, and then ends the job, since not every launcher would. The job of a process that
/// may die goes on, as after any death.
[[gnu::destructor]] void end_failing_exit() {
  const int status = failing_exit_status();
  if (status == 0 || in_forked_child || this_process.aborting || !transport::mpi_is_running())
    return;
  if (mpi_called_exit()) return;
  if (this_process.surviving || !(this_process.skipped_finalize || has_services())) return;
  abort_because("this process exits while other ranks may be waiting for it", status);
}

void shut_down_what_is_left() {
  if (in_forked_child) return;
  if (const int status = failing_exit_status(); status != 0 && has_services()) {
    end_failing_exit();  // now, because the program's MPI_Finalize would not return
    flush_streams();
    std::_Exit(status);
  }
  shut_down_services();
  await_lingerers();
}

/// Returns whether MPI is to be finalized.
bool end_environment(bool started_mpi, bool unwinding) {
  if (in_forked_child || this_process.aborting || !transport::mpi_is_running()) return false;
  if (unwinding) abort_unless_excluded("an exception unwound the Environment");
  if (transport::awaits_joining()) {
    transport::join([](const wire::Slice&) { return "it ended without constructing a Service"; });
  }
  if (failing_exit_status() != 0) {
    if (started_mpi) this_process.skipped_finalize = true;
    return false;
  }
  if (started_mpi) shut_down_what_is_left();
  if (Failure::any_unseen()) {
    abort_unless_excluded("a service failed, and this rank never saw that as an exception");
  }
  // After a death MPI_Finalize hangs, and a death may come at any moment.
  if (started_mpi && this_process.surviving) transport::leave_without_finalize();
  return started_mpi && !this_process.surviving;
}

/// Returns whether MPI_Finalize is to go on.
bool enter_finalize() {
  if (!this_process.adopted_mpi) {
    shut_down_what_is_left();
    return true;
  }
  if (const auto before_end = this_process.before_end.exchange(nullptr)) before_end();
  if (!end_environment(true, false)) return false;
  transport::prepare_finalize();
  return true;
}

}  // namespace

void watch_process_end() {
  static std::once_flag hooked;
  std::call_once(hooked, [] {
    // MPI may be adopted later, and after a death it must not be finalized.
    const bool may_refuse = this_process.adopted_mpi || transport::ulfm::is_on();
    transport::call_at_finalize(enter_finalize, may_refuse);
  });
  watch_exit();
  watch_exit_of_this_thread();
}

void begin_surviving() {
  this_process.surviving = true;
  transport::prepare_survival();
  transport::tell_launcher(transport::Standing::survive);
}

void note_excluded() {
  this_process.excluded = true;
  transport::tell_launcher(transport::Standing::excluded);
}

void abort_because(std::string_view reason, int status) {
  this_process.aborting = true;  // MPI_Abort may call exit()
  if (in_forked_child) {
    // Its buffers are the parent's, and the log's lock may be taken.
    dprintf(STDERR_FILENO, "skipring: %.*s\n", static_cast<int>(reason.size()), reason.data());
    std::_Exit(status);
  }
  flush_streams();
  const int rank = transport::mpi_is_running() ? transport::world_rank() : 0;
  observe::Log(rank, LogLevel::error, nullptr)
      .write(LogLevel::error,
             std::string(reason) + ": aborting the job with status " + std::to_string(status));
  transport::abort_job(status);
}

void abort_unless_excluded(std::string_view reason, int status) {
  if (!this_process.excluded) abort_because(reason, status);
}

void exit_unneeded() {
  environment_ends(true, false);
  std::exit(EXIT_SUCCESS);
}

bool has_environment() { return this_process.has_environment; }

void environment_began(bool started_mpi) {
  watch_forks();
  if (!started_mpi) return;
  this_process.has_environment = true;
  watch_exit();
  watch_exit_of_this_thread();
}

void environment_ends(bool started_mpi, bool unwinding) noexcept {
  if (end_environment(started_mpi, unwinding)) transport::finalize_mpi();
}

void adopt_mpi(void (*before_end)()) {
  this_process.before_end = before_end;
  this_process.adopted_mpi = true;
  environment_began(true);
  watch_process_end();
}

}  // namespace skipring::runtime
