// What the tests of the public interface share.
#pragma once

#include "support/mpi.hpp"

#include <skipring/skipring.hpp>

#include <atomic>
#include <mutex>

/// Checks that the statement throws an Error of this kind, whose text has `words` in it.
#define CHECK_FAILS_SAYING(kind, words, ...)                           \
  do {                                                                 \
    const test::Thrown thrown = test::thrown_by([&] { __VA_ARGS__; }); \
    INFO(#__VA_ARGS__, " threw: ", thrown.text);                       \
    CHECK(thrown.kind_name == #kind);                                  \
    CHECK(test::contains(thrown.text, words));                         \
  } while (false)
#define CHECK_FAILS(kind, ...) CHECK_FAILS_SAYING(kind, "", __VA_ARGS__)

namespace test {

struct Thrown {
  std::string kind_name = "nothing";
  std::string text;
};
Thrown thrown_by(const std::function<void()>& action);

bool contains(std::string_view text, std::string_view part);
inline int last_rank() { return size() - 1; }

/// Bytes that differ from place to place and from seed to seed.
std::vector<std::byte> pattern(std::size_t size_bytes, std::size_t seed);
bool is_pattern(std::span<const std::byte> bytes, std::size_t size_bytes, std::size_t seed);

/// A payload of at least sizeof(int) bytes that carries a number.
skipring::Payload numbered(int number, std::size_t size_bytes);
/// The number, or -1 if the rest of the content is not what numbered() wrote.
int number_of(const skipring::Content& content);

/// Small frames and chunks, so that small payloads already cross their edges.
skipring::Tuning small_pieces();

std::vector<skipring::Message> drain(skipring::Inbox<skipring::Message>& inbox);
/// Every field that must be the same on all ranks, on one line.
std::string describe(const skipring::Decision& decision);

/// Runs `body(0)` to `body(count - 1)`, each on a thread of its own, and joins them.
void on_threads(int count, const std::function<void(int)>& body);

/// Makes `rounds` round trips through the service. What has not happened by then, though nothing
/// but its turn was lacking, is being held back. Uses channel 255.
void let_traffic_pass(skipring::Service& service, int rounds = 5);

/// A number from /proc/self/status, such as "VmRSS" (in KiB) or "Threads".
std::int64_t process_status(const std::string& field);
/// The name of the calling thread.
std::string thread_name();

/// Holds threads up until another opens it.
class Gate {
 public:
  void open() { open_ = true; }
  bool is_open() const { return open_; }
  void pass() const {
    wait_until([this] { return is_open(); });
  }

 private:
  std::atomic<bool> open_ = false;
};

/// Lines that several threads write.
class Journal {
 public:
  void add(std::string line);
  std::vector<std::string> lines() const;
  /// All lines, each ended by a newline.
  std::string text() const;
  /// Whether one line has all of `parts` in it.
  bool has_line(const std::vector<std::string>& parts) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
};

/// A log sink that writes to `journal`.
std::shared_ptr<spdlog::sinks::sink> sink_into(Journal& journal);
void shut_spdlog_down();

}  // namespace test
