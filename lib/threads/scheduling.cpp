#include "threads/scheduling.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include <mutex>
#include <system_error>

namespace skipring::threads {
namespace {

/// Keeps a move from undoing a pin.
std::mutex affinity_mutex;

cpu_set_t only(int core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  if (core < CPU_SETSIZE) CPU_SET(core, &cores);
  return cores;
}

}  // namespace

void use_short_slice(bool wanted) {
  // The kernel's struct sched_attr, which older C libraries do not declare.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
      attributes.policy == SCHED_OTHER) {
    attributes.runtime_ns = wanted ? 100'000 : 0;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
  }
}

void use_precise_timers() { prctl(PR_SET_TIMERSLACK, 1000UL); }

std::string pin_progress_thread(std::thread& thread, int core) {
  const cpu_set_t cores = only(core);
  const std::lock_guard lock(affinity_mutex);
  const int code = pthread_setaffinity_np(thread.native_handle(), sizeof cores, &cores);
  if (code == 0) return {};
  return "could not pin the progress thread to core " + std::to_string(core) + ": " +
         std::generic_category().message(code) + "; it runs unpinned";
}

namespace home {
namespace {

constexpr std::chrono::milliseconds claim_lasts(1);

// Relaxed: they are hints, and guard no other memory.
constexpr auto relaxed = std::memory_order_relaxed;
std::atomic<int> rivals = 1;
std::atomic<bool> shared = false;
std::atomic<int> home_core = -1;
std::atomic<Clock::time_point> claimed_until{};

void move_home_here() {
  const int here = sched_getcpu();
  if (home_core.load(relaxed) != here) home_core.store(here, relaxed);
}

}  // namespace

void note(Crowding crowding) {
  if (crowding.rivals > rivals.load(relaxed)) rivals.store(crowding.rivals, relaxed);
  if (crowding.shared) shared.store(true, relaxed);
}

bool is_unshared() { return !shared.load(relaxed); }

void claim(Clock::time_point now) {
  move_home_here();
  if (claimed_until.load(relaxed) < now + claim_lasts / 2) {
    claimed_until.store(now + claim_lasts, relaxed);
  }
}

void claim_if_vacant(Clock::time_point now) {
  if (now >= claimed_until.load(relaxed)) move_home_here();
}

bool join() {
  const int core = home_core.load(relaxed);
  if (core < 0 || core == sched_getcpu()) return false;
  const std::unique_lock lock(affinity_mutex, std::try_to_lock);
  cpu_set_t allowed;
  if (lock && sched_getaffinity(0, sizeof allowed, &allowed) == 0 && core < CPU_SETSIZE &&
      CPU_ISSET(core, &allowed) && CPU_COUNT(&allowed) < 2 * rivals.load(relaxed)) {
    const cpu_set_t target = only(core);
    sched_setaffinity(0, sizeof target, &target);
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
  return true;
}

}  // namespace home
}  // namespace skipring::threads
