// Runs every doctest case on every rank, with a barrier between cases. Each line of output starts
// with its rank. A case may take TEST_CASE_SECONDS (default 60), or its doctest::timeout().
// TEST_DURATIONS=1 prints how long each case took.

#include "support/mpi.hpp"

#include <skipring/environment.hpp>

#include <doctest/doctest.h>

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <optional>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

int world_rank = 0;
MPI_Comm between_cases = MPI_COMM_NULL;

void print_line(const std::string& line) {
  std::cerr << "[" + std::to_string(world_rank) + "] " + line + "\n";
}

/// Writes whole lines, so that the ranks' reports do not run into each other.
class LabelledLines : public std::streambuf {
  int_type overflow(int_type c) override {
    if (c != '\n') {
      line_ += static_cast<char>(c);
    } else if (!line_.empty()) {
      print_line(line_);
      line_.clear();
    }
    return c;
  }

  std::string line_;
};

/// Ends the process when a deadline passes; mpiexec then ends the job. Thread-safe.
class Watchdog {
 public:
  ~Watchdog() {
    update([&] { stopping_ = true; });
    thread_.join();
  }

  void arm(Seconds limit, const std::string& complaint) {
    update([&] {
      deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(limit);
      complaint_ = complaint;
    });
  }

 private:
  void update(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_one();
  }

  void watch() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      if (Clock::now() >= deadline_) {
        print_line(complaint_);
        // The other ranks' deadlines are about to pass too: let them say where they are.
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        std::_Exit(1);
      }
      const auto deadline = deadline_;
      changed_.wait_until(lock, deadline);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Clock::time_point deadline_ = Clock::now() + std::chrono::hours(1);
  std::string complaint_;
  bool stopping_ = false;
  std::thread thread_{[this] { watch(); }};
};

class CaseGuard : public doctest::IReporter {
 public:
  explicit CaseGuard(const doctest::ContextOptions&) {}

  void test_case_start(const doctest::TestCaseData& data) override {
    name_ = '"' + std::string(data.m_name) + '"';
    const char* seconds = std::getenv("TEST_CASE_SECONDS");
    limit_ = Seconds(data.m_timeout > 0 ? data.m_timeout : seconds ? std::stod(seconds) : 60);
    watchdog_.arm(limit_, "stuck inside the case " + name_);
    ++cases_;
  }

  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    // After a failure here, the others may be waiting for something that this rank skipped.
    watchdog_.arm(stats.testCaseSuccess ? limit_ : Seconds(5),
                  "has finished " + name_ + ", and waited in vain for the other ranks");
    test::barrier(between_cases);
    if (world_rank == 0 && std::getenv("TEST_DURATIONS") != nullptr) {
      print_line(std::to_string(stats.seconds) + " s " + name_);
    }
  }

  void test_run_end(const doctest::TestRunStats&) override {
    if (cases_ > 0) return;
    print_line("no case matches the filters");
    std::_Exit(1);
  }

  void report_query(const doctest::QueryData&) override {}
  void test_run_start() override {}
  void test_case_reenter(const doctest::TestCaseData&) override {}
  void test_case_exception(const doctest::TestCaseException&) override {}
  void subcase_start(const doctest::SubcaseSignature&) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData&) override {}
  void log_message(const doctest::MessageData&) override {}
  void test_case_skipped(const doctest::TestCaseData&) override {}

 private:
  Watchdog watchdog_;
  std::string name_;
  Seconds limit_{};
  int cases_ = 0;
};

int run_cases(int argc, char** argv) {
  test::require_world_size();
  world_rank = test::rank();
  MPI_Request request{};
  MPI_Comm_idup(MPI_COMM_WORLD, &between_cases, &request);
  test::wait(request);

  LabelledLines lines;
  std::ostream output(&lines);
  doctest::registerReporter<CaseGuard>("guard", 1, false);
  doctest::Context context;
  context.setCout(&output);
  context.setOption("no-intro", true);
  context.setOption("no-colors", true);
  context.setOption("minimal", world_rank != 0);
  context.applyCommandLine(argc, argv);
  const bool failed = test::allreduce(context.run(), MPI_MAX, between_cases) != 0;
  MPI_Comm_free(&between_cases);
  return failed ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  return run_cases(argc, argv);
}
