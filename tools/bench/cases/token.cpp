// One proposal at a time, against the least that any library with a progress thread and a
// callback thread must do: pass a token between those threads and over MPI.
#include "cases/workloads.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

namespace bench {
namespace {

/// How a thread waits for its turn. Which is faster depends on the number of cores.
enum class Waiting { yield, futex };

/// Hands tokens 1, 2, 3 ... from one thread to another.
class alignas(64) Handoff {
 public:
  explicit Handoff(Waiting waiting) : waiting_(waiting) {}

  void give(int token) {
    latest_ = token;
    if (waiting_ == Waiting::futex) futex(FUTEX_WAKE_PRIVATE, 1);
  }
  bool has(int token) const { return latest_ == token; }
  void wait_for(int token) {
    while (!has(token)) {
      if (waiting_ == Waiting::futex) {
        futex(FUTEX_WAIT_PRIVATE, token - 1);
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  void futex(int operation, int value) { syscall(SYS_futex, &latest_, operation, value, nullptr); }

  std::atomic<int> latest_ = 0;
  Waiting waiting_;
};

/// Keeps this thread, and those that it starts, on the rank's own core. Left to the kernel, threads
/// that yield sometimes settle on the other rank's core, and are then three times slower.
class OwnCore {
 public:
  explicit OwnCore(int rank) {
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    cpu_set_t own;
    CPU_ZERO(&own);
    for (int core = 0, nth = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed_) && nth++ == rank % CPU_COUNT(&allowed_)) CPU_SET(core, &own);
    }
    sched_setaffinity(0, sizeof own, &own);
  }
  OwnCore(const OwnCore&) = delete;
  OwnCore& operator=(const OwnCore&) = delete;
  ~OwnCore() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

 private:
  cpu_set_t allowed_{};
};

template <class Condition>
void poll_until(Condition holds) {
  while (!holds()) std::this_thread::yield();
}

int receive_token(int source) {
  int token = 0, done = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&token, 1, MPI_INT, source, 0, MPI_COMM_WORLD, &request);
  // One test can move the message without completing the request.
  const auto test = [&] {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  };
  poll_until([&] { return test() || test(); });  // NOLINT(misc-redundant-expression)
  return token;
}

/// Application, progress thread, MPI, both ranks' judges, and back. No order, no decision.
double token_latency(const Run& run, int tokens, Waiting waiting) {
  Handoff submitted(waiting), to_judge(waiting), decided(waiting);
  Handoff voted(Waiting::yield);  // the progress thread polls while it expects something
  const int other = 1 - run.rank();
  std::atomic<bool> intact = true;
  Samples times;
  barrier();
  {
    const std::jthread judge([&] {
      for (int token = 1; token <= tokens; ++token) {
        to_judge.wait_for(token);
        if (!acceptable(token)) intact = false;
        voted.give(token);
      }
    });
    const std::jthread progress([&] {
      for (int token = 1; token <= tokens; ++token) {
        const auto send = [&] { MPI_Send(&token, 1, MPI_INT, other, 0, MPI_COMM_WORLD); };
        const auto receive = [&] { intact = receive_token(other) == token && intact; };
        if (run.rank() == 0) {
          submitted.wait_for(token);
          send();
        } else {
          receive();
        }
        to_judge.give(token);
        voted.wait_for(token);
        if (run.rank() == 0) {
          receive();
          decided.give(token);
        } else {
          send();
        }
      }
    });
    for (int token = 1; run.rank() == 0 && token <= tokens; ++token) {
      const auto start = Clock::now();
      submitted.give(token);
      decided.wait_for(token);
      times.push_back(seconds_since(start) * 1e6);
    }
  }
  require(intact, "every token comes back");
  return largest(times.empty() ? 0 : median(times));
}

void measure_latency(Run& run) {
  constexpr int proposals = 5000;
  const auto samples = run.interleave({
      [&] {
        skipring::Service service(MPI_COMM_WORLD, with_judge());
        return proposal_latency(service, run.count(proposals));
      },
      [&] { return token_latency(run, run.count(proposals), Waiting::yield); },
      [&] { return token_latency(run, run.count(proposals), Waiting::futex); },
      [&] {
        const OwnCore pinned(run.rank());
        return token_latency(run, run.count(proposals), Waiting::yield);
      },
  });
  const auto fastest = std::ranges::min_element(samples.begin() + 1, samples.end(), {},
                                                [](const Samples& each) { return median(each); });
  const bool on_futexes = fastest == samples.begin() + 2;
  run.report({.work = "one proposal at a time, with a judge",
              .baseline = std::string("a bare token through the same threads, ") +
                          (on_futexes ? "on futexes" : "yielding"),
              .unit = "us",
              .target = 1.5,
              .ours = samples[0],
              .theirs = *fastest});
}

const Registered one_proposal({.name = "proposal-latency",
                               .summary = "one proposal at a time, against a bare token",
                               .measure = measure_latency});

}  // namespace
}  // namespace bench
