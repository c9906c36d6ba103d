// Where and when the kernel runs the library's threads. All of it is a matter of speed alone, and
// all of it is thread-safe.
#pragma once

#include "threads/cores.hpp"
#include "threads/futex.hpp"

#include <string>
#include <thread>

namespace skipring::threads {

/// Since Linux 6.12, a thread with a short time slice preempts one with a long slice when it wakes.
/// But its yields then hardly give way to such a thread. Older kernels ignore the request.
void use_short_slice(bool wanted);
/// Makes the calling thread's timed sleeps end on time.
void use_precise_timers();

/// Returns a warning if it fails, else nothing.
std::string pin_progress_thread(std::thread& thread, int core);

/// Where processes have less than two cores each, their threads take turns by yielding. That is
/// several times faster when each process keeps to one core: the kernel shares a core between
/// sessions first, so a yield does not reach another rank's thread. Hence a *home* core.
namespace home {

/// Of all services, the one with the most crowded cores counts.
void note(Crowding crowding);
/// Whether the affinity masks leave a core for each process.
bool is_unshared();
/// Makes the calling thread's core the home. An application's thread outranks the library's.
void claim(Clock::time_point now);
void claim_if_vacant(Clock::time_point now);
/// Moves the calling thread there if cores are scarce, and leaves it as free to move on as it was.
/// Returns whether it tried.
bool join();

}  // namespace home
}  // namespace skipring::threads
