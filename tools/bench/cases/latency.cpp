// Single messages, where plain MPI wins, and what an idle service costs the application.
#include "cases/workloads.hpp"

#include <thread>

namespace bench {
namespace {

using namespace std::chrono_literals;
using Ball = std::array<std::int64_t, 8>;

/// The median microseconds of a round trip of 64 B from rank 0, each after `silence`.
template <class Send, class Receive>
double round_trip(const Run& run, int trips, Clock::duration silence, Send send, Receive receive) {
  Samples times;
  times.reserve(static_cast<std::size_t>(trips));
  barrier();
  for (int i = 0; i < trips; ++i) {
    if (run.rank() != 0) {
      send(receive());
      continue;
    }
    if (silence > 0s) std::this_thread::sleep_for(silence);
    const auto start = Clock::now();
    send(Ball{i});
    const Ball back = receive();
    times.push_back(seconds_since(start) * 1e6);
    require(back == Ball{i}, "the message comes back");
  }
  return largest(times.empty() ? 0 : median(times));
}

double round_trip_by_service(const Run& run, int trips, Clock::duration silence,
                             const skipring::Tuning& tuning = {}) {
  skipring::Service service(MPI_COMM_WORLD, {.tuning = tuning});
  return round_trip(
      run, trips, silence, [&](const Ball& ball) { service.send(1 - run.rank(), ball); },
      [&] { return service.inbox().pop().value().as<Ball>(); });
}

double round_trip_by_mpi(const Run& run, int trips, Clock::duration silence = {}) {
  const int other = 1 - run.rank();
  return round_trip(
      run, trips, silence,
      [&](const Ball& ball) { MPI_Send(&ball, sizeof ball, MPI_BYTE, other, 0, MPI_COMM_WORLD); },
      [&] {
        Ball ball;
        MPI_Recv(&ball, sizeof ball, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return ball;
      });
}

void measure_one_way(Run& run) {
  const auto by_service = [&](bool waiters_drive) {
    return round_trip_by_service(run, run.count(20'000), {}, {.waiters_drive = waiters_drive}) / 2;
  };
  const auto samples =
      run.interleave({[&] { return by_service(false); }, [&] { return by_service(true); },
                      [&] { return round_trip_by_mpi(run, run.count(100'000)) / 2; }});
  Row row{.work = "one-way latency, 64 B",
          .baseline = "MPI_Send and MPI_Recv",
          .unit = "us",
          .ours = samples[0],
          .theirs = samples[2]};
  run.report(row);
  row.work += ", waiters_drive";
  row.ours = samples[1];
  run.report(row);
}

void measure_after_silence(Run& run, const std::string& where, std::optional<double> target) {
  const auto [ours, theirs] =
      run.interleave([&] { return round_trip_by_service(run, run.count(9), 50ms); },
                     [&] { return round_trip_by_mpi(run, run.count(9), 50ms); });
  run.report({.work = "round trip after 50 ms of silence, " + where,
              .baseline = "a rank that spins in MPI_Recv",
              .unit = "us",
              .target = target,
              .ours = ours,
              .theirs = theirs});
}

double beside_a_service(const std::function<double()>& measure) {
  skipring::Service service(MPI_COMM_WORLD, with_judge());
  time_proposal(service, 0);  // so that every thread has started
  service.quiesce().get();
  return measure();
}

void measure_own_ping_pong(Run& run) {
  const auto ping_pong = [&] { return round_trip_by_mpi(run, run.count(100'000)) / 2; };
  const auto [ours, theirs] =
      run.interleave([&] { return beside_a_service(ping_pong); }, ping_pong);
  run.report({.work = "the application's ping-pong beside a service",
              .baseline = "the ping-pong alone",
              .unit = "us",
              .ours = ours,
              .theirs = theirs});
}

void measure_compute_loop(Run& run) {
  const auto loop = [&] {
    return time_on_all_ranks([&] { compute(run.count(250'000'000)); }) * 1e3;
  };
  const auto [ours, theirs] = run.interleave([&] { return beside_a_service(loop); }, loop);
  run.report({.work = "a compute loop beside an idle service",
              .baseline = "the loop alone",
              .unit = "ms",
              .target = 1.02,
              .ours = ours,
              .theirs = theirs});
}

void measure_idle(Run& run, const char* work) {
  const auto idle_percent = [&] {
    const auto start = Clock::now();
    const double before = cpu_seconds();
    std::this_thread::sleep_for(run.count(1000) * 1ms);
    return largest((cpu_seconds() - before) / seconds_since(start) * 100);
  };
  const Samples ours = run.interleave({[&] { return beside_a_service(idle_percent); }}).at(0);
  run.report({.work = work,
              .baseline = "one core",
              .unit = "%",
              .target = 0.002,
              .ours = ours,
              .theirs = {100}});
}

const Registered one_way({.name = "latency-one-way",
                          .summary = "a ping-pong of sends",
                          .measure = measure_one_way});
const Registered after_silence_here({.name = "latency-wake",
                                     .summary = "the first message within a node after a silence",
                                     .measure = [](Run& run) {
                                       measure_after_silence(run, "one node", {});
                                     }});
#ifndef OPEN_MPI  // its mpiexec cannot pretend that one host is two
const Registered after_silence({.name = "latency-silence",
                                .summary = "the first message between nodes after a silence",
                                .measure =
                                    [](Run& run) { measure_after_silence(run, "2 nodes", 10); },
                                .launcher = {"-launcher", "fork", "-hosts", "a:1,b:1"}});
const Registered idle_nodes(
    {.name = "idle-cpu-nodes",
     .summary = "the CPU time of an idle service on several nodes",
     .measure = [](Run& run) { measure_idle(run, "CPU time of an idle rank, 2 nodes"); },
     .launcher = {"-launcher", "fork", "-hosts", "a:1,b:1"}});
#endif
const Registered own_ping_pong({.name = "idle-ping-pong",
                                .summary = "the application's own MPI calls beside a service",
                                .measure = measure_own_ping_pong});
const Registered compute_loop({.name = "idle-compute",
                               .summary = "a compute loop beside an idle service",
                               .measure = measure_compute_loop,
                               .any_size = true});
const Registered idle_cpu({.name = "idle-cpu",
                           .summary = "the CPU time of an idle service",
                           .measure =
                               [](Run& run) { measure_idle(run, "CPU time of an idle rank"); },
                           .any_size = true});

}  // namespace
}  // namespace bench
