#include "sim.hpp"

#include <unistd.h>
#include <CLI/CLI.hpp>

#include <array>
#include <csignal>
#include <iostream>

namespace skipring::sim {
namespace {

constexpr const char* default_mode = "protocols";

// Written before each run, because a signal handler may not allocate.
std::array<char, 512> replay_line{};
volatile std::size_t replay_line_bytes = 0;

void note_replay(const std::string& program, const std::string& mode, const Request& request) {
  std::string line = "replay: " + program;
  if (mode != default_mode) line += " --mode " + mode;
  if (request.ranks) line += " --ranks " + std::to_string(*request.ranks);
  if (request.route) line += " --route " + topology::name_of(*request.route);
  line += " --seed " + std::to_string(request.seed) + " --runs 1\n";
  replay_line_bytes = line.copy(replay_line.data(), replay_line.size());
}

void print_replay() {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, replay_line.data(), replay_line_bytes);
}

void print_replay_and_die(int signal) {
  print_replay();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

int run_all(const std::string& program, const std::string& mode, Request request,
            std::uint64_t runs) {
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGBUS, SIGINT, SIGTERM}) {
    std::signal(signal, print_replay_and_die);
  }
  Totals totals;
  for (std::uint64_t run = 0; run < runs; ++run, ++request.seed) {
    note_replay(program, mode, request);
    try {
      Mode::all().at(mode)->run(request, totals);
    } catch (const std::exception& error) {
      std::cout.flush();
      std::cerr << "FAILED at seed " << request.seed << ": " << error.what() << '\n';
      print_replay();
      return 1;
    }
  }
  for (const auto& [name, count] : totals) std::cout << "  " << name << ": " << count << '\n';
  std::cout << runs << (runs == 1 ? " run" : " runs") << " passed\n";
  return 0;
}

}  // namespace
}  // namespace skipring::sim

int main(int argc, char** argv) {
  using namespace skipring::sim;
  std::string mode_help = std::string("What to simulate (default: ") + default_mode + ")";
  for (const auto& [name, mode] : Mode::all()) mode_help += "\n  " + name + ": " + mode->help;

  Request request;
  std::uint64_t runs = 1;
  std::string mode = default_mode;
  std::string route;
  std::map<std::string, skipring::Route> routes_by_name;
  for (int number = 0; const std::string_view name : skipring::topology::route_names) {
    routes_by_name.emplace(name, static_cast<skipring::Route>(number++));
  }
  CLI::App app("Runs Skipring's protocols in one thread, and checks their guarantees.");
  app.add_option("--mode", mode, mode_help)->check(CLI::IsMember(Mode::all()));
  app.add_option("--ranks", request.ranks, "Ranks at the start (default: a few, by the seed)")
      ->check(CLI::Range(1, 1 << 20));
  app.add_option("--seed", request.seed, "The first run's seed; each next run takes one more")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  app.add_option("--runs", runs, "How many runs")
      ->check(CLI::Range(1LL, 1'000'000'000'000LL))
      ->capture_default_str();
  app.add_option("--route", route, "The route (default: by the seed)")
      ->check(CLI::IsMember(routes_by_name));
  app.add_flag("--trace", request.trace, "Print each event");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!route.empty()) request.route = routes_by_name.at(route);
  return run_all(argv[0], mode, request, runs);
}
