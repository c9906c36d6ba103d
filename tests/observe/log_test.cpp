#include "observe/log.hpp"

#include <doctest/doctest.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <mutex>
#include <thread>

namespace {

using skipring::LogLevel;
using skipring::observe::Log;
using Lines = std::vector<std::string>;

class RecordingSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  Lines lines;
  std::function<void()> before_each = [] {};

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    before_each();
    lines.emplace_back(message.payload.begin(), message.payload.end());
  }
  void flush_() override {}
};

struct WithSink {
  std::shared_ptr<RecordingSink> sink = std::make_shared<RecordingSink>();
  std::optional<Log> log{std::in_place, 3, LogLevel::info, sink};

  const Lines& lines() const {
    log->flush();
    return sink->lines;
  }
};

}  // namespace

TEST_CASE_FIXTURE(WithSink, "lines at the level or above carry the present rank") {
  log->write(LogLevel::debug, "hidden");
  log->write(LogLevel::info, "one");
  log->set_rank(7);
  log->write(LogLevel::error, "two");
  CHECK(lines() == Lines{"[rank 3] one", "[rank 7] two"});
}

TEST_CASE_FIXTURE(WithSink, "a function gets each line and its level, on another thread") {
  std::vector<std::pair<LogLevel, std::string>> got;
  std::thread::id caller = std::this_thread::get_id();
  const auto function = [&](LogLevel level, std::string_view line) {
    caller = std::this_thread::get_id();
    got.emplace_back(level, line);
    if (level == LogLevel::info) throw 1;
  };
  Lines in_sink;
  SUBCASE("alone") { log.emplace(3, LogLevel::info, nullptr, function); }
  SUBCASE("beside a sink, which keeps its own level") {
    log.emplace(3, LogLevel::info, sink, function);
    sink->set_level(spdlog::level::warn);
    in_sink = {"[rank 3] two"};
  }
  log->write(LogLevel::debug, "hidden");
  log->write(LogLevel::info, "one");
  log->write(LogLevel::error, "two");
  CHECK(lines() == in_sink);
  CHECK(got == decltype(got){{LogLevel::info, "[rank 3] one"}, {LogLevel::error, "[rank 3] two"}});
  CHECK(caller != std::this_thread::get_id());
}

TEST_CASE_FIXTURE(WithSink, "a user's text is no format and starts no line") {
  log->write(LogLevel::warn, std::string_view("{} %s\n\x1b[2J\0\xc3\xa9", 13));
  CHECK(lines() == Lines{"[rank 3] {} %s\\n\\x1b[2J\\x00\xc3\xa9"});
}

TEST_CASE_FIXTURE(WithSink, "a stuck sink holds up no writer, and learns what it missed") {
  constexpr int kept = 1 << 16;
  std::latch entered(1), released(1);
  sink->before_each = [&] {
    if (!sink->lines.empty()) return;
    entered.count_down();
    released.wait();
  };
  log->write(LogLevel::warn, "first");
  entered.wait();
  for (int i = 0; i < kept + 5; ++i) log->write(LogLevel::warn, "more");
  released.count_down();
  REQUIRE(lines().size() == kept + 2);
  CHECK(lines().back().starts_with("[rank 3] 5 lines were dropped"));
}

TEST_CASE_FIXTURE(WithSink, "a sink that throws loses only that line") {
  sink->before_each = [calls = 0]() mutable {
    if (calls++ == 0) throw 1;
  };
  log->write(LogLevel::warn, "lost");
  log->write(LogLevel::warn, "kept");
  CHECK(lines() == Lines{"[rank 3] kept"});
}

TEST_CASE_FIXTURE(WithSink, "logging outlives spdlog::shutdown, and ends with every line written") {
  log->write(LogLevel::warn, "before");
  spdlog::shutdown();
  log->write(LogLevel::warn, "after");
  log.reset();
  CHECK(sink->lines == Lines{"[rank 3] before", "[rank 3] after"});
}

TEST_CASE_FIXTURE(WithSink, "a child of fork can destroy its parent's log") {
  log->write(LogLevel::warn, "starts the thread");
  log->flush();
  const pid_t child = fork();
  if (child == 0) {
    log.reset();
    execlp("true", "true",
           nullptr);  // an exit would run a sanitizer's checks on the parent's state
    _exit(1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}
