#include "runtime/settings.hpp"

#include <doctest/doctest.h>
#include <skipring/error.hpp>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace {

using namespace std::chrono_literals;
using skipring::Options;
using skipring::Route;
using skipring::runtime::resolve_settings;
using skipring::runtime::Settings;

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { unsetenv(name_); }

 private:
  const char* name_;
};

Settings settings_with(const char* name, const char* value, const Options& options = {}) {
  const ScopedVariable variable(name, value);
  return resolve_settings(options);
}

std::string complaint_about(const Options& options) {
  try {
    resolve_settings(options);
  } catch (const skipring::Error& error) {
    CHECK(error.code() == skipring::Errc::invalid_argument);
    return error.what();
  }
  return "no error";
}

}  // namespace

TEST_CASE("each variable sets its own value") {
  CHECK(settings_with("SKIPRING_MAX_MESSAGE_BYTES", "1TiB").max_message_bytes == 1ULL << 40);
  CHECK(settings_with("SKIPRING_WINDOW_BYTES", "77").window_bytes == 77);
  CHECK(settings_with("SKIPRING_FRAME_BYTES", "256").frame_bytes == 256);
  CHECK(settings_with("SKIPRING_CHUNK_BYTES", "1GiB").chunk_bytes == 1 << 30);
  CHECK(settings_with("SKIPRING_PIPELINE_CHUNKS", "3").pipeline_chunks == 3);
  CHECK(settings_with("SKIPRING_DIRECT_MAX_RANKS", "77").crossovers.direct_max_ranks == 77);
  CHECK(settings_with("SKIPRING_RELAY_MIN_NODES", "77").crossovers.relay_min_nodes == 77);
  CHECK(settings_with("SKIPRING_SPIN", "On").spin);
  CHECK(settings_with("SKIPRING_PROGRESS_CORE", "0").progress_core == 0);
  CHECK(settings_with("SKIPRING_POLL_INTERVAL", "20us").poll_interval.count() == 20'000);
  CHECK((settings_with("SKIPRING_STALL_TIMEOUT", "2min").stall_timeout == 120s));
  CHECK((settings_with("SKIPRING_FAILURE_TIMEOUT", "0.25s").failure_timeout == 250ms));
  CHECK(settings_with("SKIPRING_ROUTE", "node_relay").route == Route::node_relay);
  CHECK(settings_with("SKIPRING_LOG", "DEBUG").log_level == skipring::LogLevel::debug);
  CHECK(settings_with("SKIPRING_TRACE", "a b.json").trace_path == "a b.json");
}

TEST_CASE("sizes take units, fractions and spaces") {
  const auto window = [](const char* text) {
    return settings_with("SKIPRING_WINDOW_BYTES", text).window_bytes;
  };
  CHECK(window("64k") == 65536);
  CHECK(window(" 1.5 MiB ") == 1'572'864);
  CHECK(window("2mb") == 2'000'000);
  CHECK(window("") == Settings{}.window_bytes);
}

TEST_CASE("an option wins over its variable") {
  CHECK(settings_with("SKIPRING_FRAME_BYTES", "1k", {.tuning = {.frame_bytes = 512}}).frame_bytes ==
        512);
  CHECK_FALSE(settings_with("SKIPRING_SPIN", "1", {.tuning = {.spin = false}}).spin);
  CHECK(settings_with("SKIPRING_ROUTE", "direct", {.route = Route::binomial}).route ==
        Route::binomial);
}

TEST_CASE("a bad variable is an error that names it and its value") {
  const std::vector<std::pair<const char*, std::vector<const char*>>> bad{
      {"SKIPRING_WINDOW_BYTES", {"lots", "0", "-1", "4 MiBs", "1e3", "nan", "inf", "0x10", "MiB"}},
      {"SKIPRING_MAX_MESSAGE_BYTES", {"18446744073709551616", "99999999999TiB"}},
      {"SKIPRING_FRAME_BYTES", {"255", "1025k"}},
      {"SKIPRING_CHUNK_BYTES", {"1023", "2G"}},
      {"SKIPRING_PIPELINE_CHUNKS", {"0", "1.5", "4k", "4294967297"}},
      {"SKIPRING_PROGRESS_CORE", {"-1", "first"}},
      {"SKIPRING_STALL_TIMEOUT", {"5", "0s", "-2s", "9999999999h"}},
      {"SKIPRING_SPIN", {"2", "maybe"}},
      {"SKIPRING_ROUTE", {"ring"}},
      {"SKIPRING_LOG", {"loud"}},
  };
  for (const auto& [name, values] : bad) {
    for (const char* value : values) {
      const ScopedVariable variable(name, value);
      const std::string complaint = complaint_about({});
      CHECK(complaint.substr(0, complaint.find(';')) == std::string(name) + " is \"" + value + '"');
    }
  }
}

TEST_CASE("a bad option is an error that says what would work") {
  CHECK(complaint_about({.tuning = {.frame_bytes = 100}}) ==
        "Tuning::frame_bytes is 100B; use a size from 256B to 1MiB (units: B, KiB, MiB, GiB)");
  CHECK(complaint_about({.callback_threads = -1}) ==
        "Options::callback_threads is -1; use a whole number of at least 0");
  CHECK(complaint_about({.spares = -2}).starts_with("Options::spares is -2;"));
  CHECK(complaint_about({.route = Route{9}}).starts_with("Options::route is 9; use one of auto"));
  CHECK(complaint_about({.inbox_limit_bytes = 0}).starts_with("Options::inbox_limit_bytes is 0B;"));
  CHECK(complaint_about({.callback_threads = 0, .executor = [](const skipring::Task&) {}})
            .starts_with("Options::executor"));
  CHECK(complaint_about({.tuning = {.stall_timeout = -1ns}})
            .starts_with("Tuning::stall_timeout is -1ns;"));
}

TEST_CASE("only unknown variables are warned about") {
  const std::size_t before = resolve_settings({}).warnings.size();
  for (const char* name : {"SKIPRING_SPIN", "SKIPRING_LAUNCH_X", "SKIPRING_TEST_X",
                           "SKIPRING_INSTALL_PACKAGES", "SKIPRINGS"}) {
    CHECK(settings_with(name, "1").warnings.size() == before);
  }
  const auto warnings = settings_with("SKIPRING_SPINN", "1").warnings;
  REQUIRE(warnings.size() == before + 1);
  CHECK(warnings.back().starts_with("unknown variable SKIPRING_SPINN "));
}

TEST_CASE("the manual lists every variable") {
  std::ostringstream manual;
  manual << std::ifstream(TUNING_MANUAL).rdbuf();
  std::istringstream words(settings_with("SKIPRING_UNKNOWN", "1").warnings.back());
  int listed = 0;
  for (std::string word; words >> word;) {
    if (!word.starts_with("SKIPRING_") || word == "SKIPRING_UNKNOWN") continue;
    CHECK_MESSAGE(manual.str().find('`' + word + '`') != std::string::npos, word);
    ++listed;
  }
  CHECK(listed >= 15);
}
