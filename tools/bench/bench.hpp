// What a benchmark case needs. To add one, list a new file in meson.build and write in it:
//
//   void measure(bench::Run& run) {
//     const auto [ours, theirs] = run.interleave([&] { return rate_of_ours(run.count(100'000)); },
//                                                [&] { return rate_of_mpi(run.count(100'000)); });
//     run.report({.work = "what it does", .baseline = "what it is set against", .unit = "M/s",
//                 .ratio = bench::Ratio::rate, .target = 2, .ours = ours, .theirs = theirs});
//   }
//   const bench::Registered my_case({.name = "my-case", .summary = "...", .measure = measure});
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bench {

/// One figure from each run.
using Samples = std::vector<double>;
using Command = std::vector<std::string>;

/// How a figure is set against its baseline, and which side of the target is good.
enum class Ratio {
  rate,    ///< ours / theirs, at least the target
  sooner,  ///< theirs / ours, at least the target
  cost,    ///< ours / theirs, at most the target
};

/// A line of the table: the medians of `ours` and `theirs`, both in `unit`.
struct Row {
  std::string work{};
  std::string baseline{};
  std::string unit{};
  Ratio ratio = Ratio::cost;
  std::optional<double> target{};
  Samples ours{};
  Samples theirs{};
  std::string case_name{};  ///< filled by Run::report
  int ranks = 0;            ///< filled by Run::report, if left 0

  double value() const;
  /// Empty without a target.
  std::optional<bool> met() const;
};

class Run;

/// For Case::ranks: the case runs in a process without MPI, and starts jobs of its own.
inline constexpr int starts_jobs = 0;

struct Case {
  std::string name{};
  std::string summary{};
  /// Runs on every rank, inside a skipring::Environment. An exception fails the benchmark.
  std::function<void(Run&)> measure{};
  /// The size of job that its targets are stated for.
  int ranks = 2;
  /// It also works at other sizes from 2 up, where it has no target.
  bool any_size = false;
  /// Starts its job, in front of "-n RANKS PROGRAM". If empty, mpiexec does. A first word that
  /// begins with '-' makes these flags for mpiexec.
  Command launcher{};
  /// NAME=value settings for its job.
  std::vector<std::string> environment{};
  /// Only a piece of another case, which starts it with Run::launch.
  bool part = false;
};

/// Adds a case to the program: define one at namespace scope.
struct Registered {
  explicit Registered(Case benchmark);
};
/// In order of name.
const std::vector<Case>& all_cases();

/// What the command line chose.
struct Setup {
  bool quick = false;
  int runs = 5;
  std::string mpiexec;
  std::string program;  ///< the path of this executable
};

/// One execution of a case.
class Run {
 public:
  Run(const Case& benchmark, Setup setup, int rank, int size);

  int rank() const { return rank_; }
  int size() const { return size_; }
  const Setup& setup() const { return setup_; }
  /// `full`, or a fiftieth of it (at least 1) for --quick and for warming up.
  int count(int full) const;

  /// Warms up with each function once, then calls them in turn, `runs` times over.
  std::vector<Samples> interleave(const std::vector<std::function<double()>>& functions);
  std::pair<Samples, Samples> interleave(const std::function<double()>& ours,
                                         const std::function<double()>& theirs);
  /// Rank 0's rows are the ones printed.
  void report(Row row);
  /// Says why the case cannot run here.
  void skip(const std::string& reason) const;
  /// For a case that starts jobs: runs another case in a fresh job, and returns its rows.
  std::vector<Row> launch(std::string_view case_name) const;

  const std::vector<Row>& rows() const { return rows_; }

 private:
  const Case& case_;
  Setup setup_;
  int rank_;
  int size_;
  bool warming_up_ = false;
  std::vector<Row> rows_;
};

/// Runs a command, and returns its standard output. Throws unless it ends with status 0.
std::string output_of(const Command& command);

/// skipring-launch: beside this program once it is installed, else in the build folder.
Command find_launcher();

/// Throws, naming `what`, unless it holds.
void require(bool holds, const char* what);

using Clock = std::chrono::steady_clock;
double seconds_since(Clock::time_point start);
/// The nearest-rank percentile, `fraction` being 0 to 1.
double percentile(Samples samples, double fraction);
double median(Samples samples);

// Collective over MPI_COMM_WORLD. They yield and sleep, so ranks may outnumber cores.
void barrier();
double largest(double value);
/// Seconds from a barrier until the slowest rank has finished `work`.
double time_on_all_ranks(const std::function<void()>& work);

/// Of this process.
double cpu_seconds();
double resident_mib();
double peak_resident_mib();

}  // namespace bench
