#include "runtime/settings.hpp"

#include "topology/route_names.hpp"

#include <skipring/error.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

namespace skipring::runtime {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr std::string_view prefix = "SKIPRING_";
/// Variables of the launcher, the tests and tools/run, which the library leaves to them.
constexpr std::array<std::string_view, 3> foreign_prefixes{"SKIPRING_LAUNCH_", "SKIPRING_TEST_",
                                                           "SKIPRING_INSTALL_"};

constexpr std::size_t kib = 1 << 10, mib = 1 << 20, gib = 1 << 30, tib = kib * gib;
constexpr int any_int = std::numeric_limits<int>::max();
/// Far enough from the clock's limit that adding it to the present cannot overflow.
constexpr nanoseconds longest_timeout = 100'000h;

template <class T>
struct Word {
  std::string_view text;
  T value;
};

// Values are printed in the last unit that divides them, so the usual spelling comes last.
constexpr auto byte_units = std::to_array<Word<std::uint64_t>>({
    {"", 1},
    {"B", 1},
    {"kB", 1'000},
    {"MB", 1'000'000},
    {"GB", 1'000'000'000},
    {"k", kib},
    {"KiB", kib},
    {"M", mib},
    {"MiB", mib},
    {"G", gib},
    {"GiB", gib},
    {"T", tib},
    {"TiB", tib},
});
constexpr auto time_units = std::to_array<Word<std::uint64_t>>({
    {"ns", 1},
    {"us", 1'000},
    {"ms", 1'000'000},
    {"s", 1'000'000'000},
    {"min", 60'000'000'000},
    {"h", 3'600'000'000'000},
});
constexpr auto routes = [] {
  std::array<Word<Route>, topology::route_names.size()> words{};
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = {topology::route_names[i], static_cast<Route>(i)};
  }
  return words;
}();
constexpr auto log_levels = std::to_array<Word<LogLevel>>({
    {"trace", LogLevel::trace},
    {"debug", LogLevel::debug},
    {"info", LogLevel::info},
    {"warn", LogLevel::warn},
    {"warning", LogLevel::warn},
    {"error", LogLevel::error},
    {"off", LogLevel::off},
});
constexpr auto switches = std::to_array<Word<bool>>({
    {"1", true},
    {"true", true},
    {"on", true},
    {"yes", true},
    {"0", false},
    {"false", false},
    {"off", false},
    {"no", false},
});

/// By hand, because std::toupper follows the application's locale.
std::string capitals(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return result;
}

std::string_view trimmed(std::string_view text) {
  const auto first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

template <class T, std::size_t N>
std::optional<T> look_up(const std::array<Word<T>, N>& words, std::string_view text) {
  const std::string wanted = capitals(text);
  for (const auto& word : words) {
    if (capitals(word.text) == wanted) return word.value;
  }
  return std::nullopt;
}

/// A number and a unit, such as "1.5 MiB", rounded to a count of the smallest unit.
template <class Count, class Units>
std::optional<Count> parse_amount(std::string_view text, const Units& units) {
  long double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  if (error != std::errc{}) return std::nullopt;
  const auto unit = look_up(units, trimmed({rest, end}));
  if (!unit) return std::nullopt;
  const long double amount = std::round(number * static_cast<long double>(*unit));
  const bool fits = amount >= 0 && amount < std::ldexp(1.0L, std::numeric_limits<Count>::digits);
  return fits ? std::optional(static_cast<Count>(amount)) : std::nullopt;
}

template <class Count, class Units>
std::string show_amount(Count amount, const Units& units, std::string_view base) {
  Word<std::uint64_t> best{base, 1};
  for (const auto& unit : units) {
    if (amount > 0 && static_cast<std::uint64_t>(amount) % unit.value == 0) best = unit;
  }
  return std::to_string(amount / static_cast<Count>(best.value)) + std::string(best.text);
}

std::string show(int value) { return std::to_string(value); }
std::string show(bool value) { return value ? "true" : "false"; }
std::string show(Route value) { return std::to_string(static_cast<int>(value)); }
std::string show(std::size_t bytes) { return show_amount(bytes, byte_units, "B"); }
std::string show(nanoseconds time) { return show_amount(time.count(), time_units, "ns"); }

// Each kind of value knows how to parse it, whether it can work, and how to say what would.

template <class T>
struct Range {
  T low, high;

  bool allows(T value) const { return value >= low && value <= high; }

  std::optional<T> parse(std::string_view text) const {
    if constexpr (std::is_same_v<T, std::size_t>) {
      return parse_amount<std::size_t>(text, byte_units);
    } else if constexpr (std::is_same_v<T, nanoseconds>) {
      const auto count = parse_amount<nanoseconds::rep>(text, time_units);
      return count ? std::optional(nanoseconds(*count)) : std::nullopt;
    } else {
      T value{};
      const char* const end = text.data() + text.size();
      const auto [rest, error] = std::from_chars(text.data(), end, value);
      return error == std::errc{} && rest == end ? std::optional(value) : std::nullopt;
    }
  }

  std::string describe() const {
    const std::string bounds = std::is_integral_v<T> && high == std::numeric_limits<T>::max()
                                   ? "of at least " + show(low)
                                   : "from " + show(low) + " to " + show(high);
    if (std::is_same_v<T, std::size_t>) return "a size " + bounds + " (units: B, KiB, MiB, GiB)";
    if (std::is_same_v<T, nanoseconds>) return "a time " + bounds + " (units: us, ms, s, min, h)";
    return "a whole number " + bounds;
  }
};
using Bytes = Range<std::size_t>;
using Time = Range<nanoseconds>;
using Count = Range<int>;

template <class T, std::size_t N>
struct OneOf {
  explicit OneOf(const std::array<Word<T>, N>& choices) : words(choices) {}

  bool allows(T value) const { return std::ranges::count(words, value, &Word<T>::value) > 0; }
  std::optional<T> parse(std::string_view text) const { return look_up(words, text); }
  std::string describe() const {
    std::string list;
    for (const auto& word : words) list.append(list.empty() ? "one of " : ", ").append(word.text);
    return list;
  }

  std::array<Word<T>, N> words;
};

struct Path {
  static bool allows(const std::string& /*path*/) { return true; }
  static std::optional<std::string> parse(std::string_view text) { return std::string(text); }
  static std::string describe() { return "a path"; }
};

template <class T, class Kind>
void check_option(const std::string& name, const T& value, const Kind& kind) {
  if (kind.allows(value)) return;
  throw Error(Errc::invalid_argument, name + " is " + show(value) + "; use " + kind.describe());
}

/// Fills settings from their sources, and remembers the variables that it was asked about.
class Resolver {
 public:
  /// A variable that is empty counts as not set.
  template <class Setting, class Kind>
  void variable(std::string_view name, Setting& setting, const Kind& kind) {
    const std::string& variable = known_.emplace_back(std::string(prefix) + capitals(name));
    const char* const text = std::getenv(variable.c_str());
    if (text == nullptr || trimmed(text).empty()) return;
    const auto value = kind.parse(trimmed(text));
    if (!value || !kind.allows(*value)) {
      throw Error(Errc::invalid_argument,
                  variable + " is \"" + text + "\"; unset it, or use " + kind.describe());
    }
    const auto& checked = *value;
    setting = checked;
  }

  template <class T, class Setting, class Kind>
  void tuning(std::string_view name, const std::optional<T>& option, Setting& setting,
              const Kind& kind) {
    variable(name, setting, kind);
    if (!option) return;
    const auto& value = *option;
    check_option("Tuning::" + std::string(name), value, kind);
    setting = value;
  }

  std::vector<std::string> unknown_variables() const {
    std::vector<std::string> warnings;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      const std::string_view assignment = *entry;
      const std::string_view name = assignment.substr(0, assignment.find('='));
      const auto begins_name = [&](std::string_view start) { return name.starts_with(start); };
      if (!begins_name(prefix) || std::ranges::any_of(foreign_prefixes, begins_name) ||
          std::ranges::count(known_, name) > 0) {
        continue;
      }
      std::string warning = "unknown variable " + std::string(name) + " is ignored; the names are";
      for (const auto& known : known_) warning.append(" ").append(known);
      warnings.push_back(std::move(warning));
    }
    return warnings;
  }

 private:
  std::vector<std::string> known_;
};

void check_options(const Options& options) {
  check_option("Options::callback_threads", options.callback_threads, Count{0, any_int});
  check_option("Options::spares", options.spares, Count{0, any_int});
  check_option("Options::route", options.route, OneOf(routes));
  check_option("Options::inbox_limit_bytes", options.inbox_limit_bytes, Bytes{1, SIZE_MAX});
  for (const auto& [channel, handler] : options.on_message) {
    check_option("a channel of Options::on_message", channel,
                 Count{0, protocol::user_channels - 1});
    if (handler) continue;
    throw Error(Errc::invalid_argument, "Options::on_message has an empty function for channel " +
                                            std::to_string(channel) + "; leave that channel out");
  }
  if (options.executor && options.callback_threads == 0) {
    throw Error(Errc::invalid_argument,
                "Options::executor is set but Options::callback_threads is 0; set it to the number "
                "of callbacks that the executor may run at once, or remove the executor");
  }
}

/// A timeout beyond the longest means "never", which the longest is as good as.
std::optional<nanoseconds> capped(std::optional<nanoseconds> timeout) {
  return timeout ? std::optional(std::min(*timeout, longest_timeout)) : std::nullopt;
}

}  // namespace

void throw_too_large(std::size_t payload_bytes, const Settings& settings) {
  throw Error(Errc::too_large,
              "a payload of " + std::to_string(payload_bytes) + " bytes is over the limit of " +
                  std::to_string(settings.max_message_bytes) +
                  ": raise Tuning::max_message_bytes or SKIPRING_MAX_MESSAGE_BYTES");
}

protocol::Config config_of(const Options& options, const Settings& settings) {
  std::bitset<protocol::user_channels> handled;
  for (const auto& [channel, handler] : options.on_message) handled.set(channel);
  return {
      .route = settings.route,
      .crossovers = settings.crossovers,
      .survive_failures = options.survive_failures,
      .window_bytes = settings.window_bytes,
      .all_windows_bytes = options.inbox_limit_bytes,
      .frame_bytes = settings.frame_bytes,
      .chunk_bytes = settings.chunk_bytes,
      .pipeline_chunks = static_cast<std::size_t>(settings.pipeline_chunks),
      .has_judge = options.judge != nullptr,
      .has_on_decision = options.on_decision != nullptr,
      .stall_timeout = settings.stall_timeout,
      .failure_timeout = settings.failure_timeout,
      .handled_channels = handled,
      .handler_limit_bytes = options.inbox_limit_bytes,
  };
}

Settings resolve_settings(const Options& options) {
  check_options(options);

  // The one home of every variable's name and range. Defaults are in Settings.
  const Tuning& t = options.tuning;
  Settings s;
  Resolver from;
  from.tuning("max_message_bytes", t.max_message_bytes, s.max_message_bytes, Bytes{1, SIZE_MAX});
  from.tuning("window_bytes", t.window_bytes, s.window_bytes, Bytes{1, tib});
  from.tuning("frame_bytes", t.frame_bytes, s.frame_bytes, Bytes{256, mib});
  from.tuning("chunk_bytes", t.chunk_bytes, s.chunk_bytes, Bytes{kib, gib});
  from.tuning("pipeline_chunks", t.pipeline_chunks, s.pipeline_chunks, Count{1, 1024});
  from.tuning("direct_max_ranks", t.direct_max_ranks, s.crossovers.direct_max_ranks,
              Count{0, any_int});
  from.tuning("relay_min_nodes", t.relay_min_nodes, s.crossovers.relay_min_nodes,
              Count{1, any_int});
  from.tuning("spin", t.spin, s.spin, OneOf(switches));
  from.tuning("waiters_drive", t.waiters_drive, s.waiters_drive, OneOf(switches));
  from.tuning("progress_core", t.progress_core, s.progress_core, Count{0, any_int});
  std::optional<nanoseconds> poll_interval;
  from.tuning("poll_interval", t.poll_interval, poll_interval, Time{1us, 10s});
  if (poll_interval) s.poll_interval = s.poll_interval_with_wake_ups = *poll_interval;
  from.tuning("wake_socket", t.wake_socket, s.wake_socket, OneOf(switches));
  from.tuning("stall_timeout", capped(t.stall_timeout), s.stall_timeout,
              Time{1ms, longest_timeout});
  from.tuning("failure_timeout", capped(t.failure_timeout), s.failure_timeout,
              Time{10ms, longest_timeout});
  from.tuning("save_interval", capped(t.save_interval), s.save_interval,
              Time{1ms, longest_timeout});
  from.variable("route", s.route, OneOf(routes));
  from.variable("log", s.log_level, OneOf(log_levels));
  from.variable("trace", s.trace_path, Path{});
  from.variable("trace_limit_bytes", s.trace_limit_bytes, Bytes{4 * kib, tib});

  if (options.route != Route::automatic) s.route = options.route;
  s.warnings = from.unknown_variables();
  return s;
}

}  // namespace skipring::runtime
