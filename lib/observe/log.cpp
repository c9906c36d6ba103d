#include "observe/log.hpp"

#include "observe/log_writer.hpp"
#include "threads/thread.hpp"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace skipring::observe {
namespace {

/// A sink that falls this far behind loses lines, and is told how many.
constexpr std::size_t max_waiting_lines = 1 << 16;

/// Keys and reasons are users' text: they must not start a line or steer a terminal.
void append_escaped(std::string& line, std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (c == '\n') {
      line += "\\n";
    } else if (code < 0x20 || code == 0x7f) {
      line += {'\\', 'x', digits[code >> 4], digits[code & 15]};
    } else {
      line += c;
    }
  }
}

}  // namespace

struct Log::Backend {
  Backend(int first_rank, const std::shared_ptr<spdlog::sinks::sink>& sink, Function on_log)
      : rank(first_rank), own_thread(sink || on_log), function(std::move(on_log)) {
    if (sink || !function) writer.emplace(sink);
  }

  LogLine make_line(LogLevel level, std::string_view text) const {
    LogLine line{std::chrono::system_clock::now(), level, "[rank " + std::to_string(rank) + "] "};
    append_escaped(line.text, text);
    return line;
  }

  /// Runs one step of logging. A failure there has nowhere to be reported.
  template <class Step>
  static void quietly(const Step& step) noexcept {
    try {
      step();
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void emit(const LogLine& line) noexcept {
    if (writer) quietly([&] { writer->write(line); });
    if (function) quietly([&] { function(line.level, line.text); });
  }

  void enqueue(LogLine line) {
    const std::lock_guard lock(mutex);
    // Most services never log, so the thread starts with the first line.
    if (!thread.joinable()) thread = threads::start_thread("skipring-log", [this] { feed_sink(); });
    if (waiting.size() == max_waiting_lines) {
      ++dropped;
      return;
    }
    waiting.push_back(std::move(line));
    ++accepted;
    changed.notify_all();
  }

  void feed_sink() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return !waiting.empty() || stopping; });
      if (waiting.empty()) return;
      const std::vector<LogLine> lines = std::exchange(waiting, {});
      const std::size_t lost = std::exchange(dropped, 0);
      lock.unlock();
      for (const LogLine& line : lines) emit(line);
      if (lost > 0) {
        emit(make_line(LogLevel::warn,
                       std::to_string(lost) + " lines were dropped: the log sink is too slow"));
      }
      if (writer) quietly([&] { writer->flush(); });
      lock.lock();
      written += lines.size();
      changed.notify_all();
    }
  }

  /// A child of fork() has neither the thread nor a usable mutex.
  bool forked() const { return getpid() != process; }

  std::atomic<int> rank;
  const bool own_thread;
  const pid_t process = getpid();
  const Function function;
  std::optional<LogWriter> writer;

  std::mutex mutex;  // guards all below
  std::condition_variable changed;
  std::vector<LogLine> waiting;
  std::size_t dropped = 0;
  std::uint64_t accepted = 0;
  std::uint64_t written = 0;
  bool stopping = false;
  std::thread thread;
};

Log::Log(int rank, LogLevel level, const std::shared_ptr<spdlog::sinks::sink>& sink,
         Function function)
    : level_(level), backend_(std::make_unique<Backend>(rank, sink, std::move(function))) {}

Log::~Log() {
  if (backend_->forked()) {
    // Joining the parent's thread, or destroying what it waits on, would hang.
    [[maybe_unused]] const Backend* const abandoned = backend_.release();
    return;
  }
  {
    const std::lock_guard lock(backend_->mutex);
    backend_->stopping = true;
  }
  backend_->changed.notify_all();
  if (backend_->thread.joinable()) backend_->thread.join();
}

void Log::write(LogLevel level, std::string_view text) const noexcept {
  if (!enabled(level) || level == LogLevel::off || backend_->forked()) return;
  Backend::quietly([&] {
    LogLine line = backend_->make_line(level, text);
    if (backend_->own_thread) {
      backend_->enqueue(std::move(line));
    } else {
      backend_->emit(line);
    }
  });
}

void Log::set_rank(int rank) { backend_->rank = rank; }

void Log::flush() const noexcept {
  // Standard error is flushed with each line.
  if (!backend_->own_thread || backend_->forked()) return;
  std::unique_lock lock(backend_->mutex);
  if (backend_->thread.get_id() == std::this_thread::get_id()) return;
  const std::uint64_t target = backend_->accepted;
  backend_->changed.wait(lock, [&] { return backend_->written >= target; });
}

}  // namespace skipring::observe
