#include "flags.hpp"

#include <CLI/CLI.hpp>

namespace sat {

Flags parse_flags(int argc, char** argv, int longest_shared_clause, std::ostream& out,
                  std::ostream& errors) {
  Flags flags;
  flags.longest_shared_clause = longest_shared_clause;
  double seconds = 0;
  bool no_sharing = false, no_model = false;

  CLI::App app(
      "Decides a formula with one CaDiCaL solver on each rank; start it with mpiexec.\n"
      "Exit status: 10 satisfiable, 20 unsatisfiable, 0 unknown, 1 an error.",
      "skipring-sat");
  app.add_option("FILE", flags.path, "DIMACS CNF, perhaps compressed; - for standard input")
      ->required();
  const auto* limit = app.add_option("-t,--time-limit", seconds, "Give up after so many seconds");
  auto* longest = app.add_option("--longest-shared", flags.longest_shared_clause,
                                 "Share learnt clauses with up to so many literals")
                      ->check(CLI::Range(1, 1000))
                      ->capture_default_str();
  app.add_flag("--no-sharing", no_sharing, "Share no clauses")->excludes(longest);
  app.add_flag("-n,--no-model", no_model, "Check the model, but do not print it");
  try {
    app.parse(argc, argv);
    if (limit->count() > 0 && !(seconds > 0)) {
      throw CLI::ValidationError("--time-limit", "it must be more than 0 seconds");
    }
  } catch (const CLI::ParseError& error) {
    flags.exit_status = app.exit(error, out, errors) == 0 ? 0 : 1;
  }
  if (limit->count() > 0) flags.time_limit_seconds = seconds;
  if (no_sharing) flags.longest_shared_clause = 0;
  flags.prints_model = !no_model;
  return flags;
}

}  // namespace sat
