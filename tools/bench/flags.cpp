#include "flags.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <filesystem>

namespace bench {

std::variant<Flags, int> parse_flags(int argc, char** argv) {
  Flags flags;
  flags.setup.mpiexec = SKIPRING_MPIEXEC;
  flags.setup.program = std::filesystem::read_symlink("/proc/self/exe");

  CLI::App app(
      "Measures Skipring beside plain MPI. Started by itself, it runs each case in a job of the\n"
      "right size. Started by mpiexec, it runs the cases that suit that job.",
      "skipring-bench");
  app.add_option("cases", flags.names,
                 "Cases to run, by name or by the start of one (default: all)");
  app.add_flag("--list", flags.list, "List the cases");
  app.add_flag("--json", flags.json, "Print JSON instead of a table");
  app.add_flag("--quick", flags.setup.quick, "One short run: shows only that the cases work");
  const auto* const runs =
      app.add_option("--runs", flags.setup.runs, "Runs of each figure and of its baseline")
          ->check(CLI::Range(1, 1000))
          ->capture_default_str();
  app.add_flag("--strict", flags.strict, "Exit with status 3 if a target is missed");
  app.add_option("--out", flags.out, "Also write results.json, .md and .svg into this folder");
  app.add_option("--from", flags.from, "Measure nothing: show this earlier output of --json")
      ->check(CLI::ExistingFile);
  app.add_option("--mpiexec", flags.setup.mpiexec, "What starts the jobs")->capture_default_str();
  app.add_flag("--in-job", flags.in_job,
               "Be a rank of a job, under a launcher that is not detected");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (flags.setup.quick && runs->count() == 0) flags.setup.runs = 1;
  return flags;
}

}  // namespace bench
