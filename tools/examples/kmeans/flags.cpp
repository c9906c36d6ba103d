#include "flags.hpp"

#include <CLI/CLI.hpp>

#include <sstream>

namespace kmeans {

Flags parse_flags(int argc, char** argv, bool speaks) {
  Flags flags;
  CLI::App app("Clusters the rows of a CSV file. The centres do not depend on which ranks die.");
  const CLI::Range positive(1, 1'000'000'000);
  const CLI::Range natural(0, 1'000'000'000);
  app.add_option("file", flags.file, "The points, one to a row")->required();
  app.add_option("clusters", flags.clusters, "How many centres")->required()->check(positive);
  app.add_option("--iterations", flags.max_iterations, "Stop after this many")->check(positive);
  app.add_option("--spares", flags.spares, "Ranks that stand by; needs skipring-launch")
      ->check(natural);
  app.add_option("--kill", flags.kills, "This process of the job dies in this iteration")
      ->delimiter('@')
      ->type_name("PROCESS@ITERATION");
  app.add_option("--columns", flags.format.columns, "Those to use, from 1; else all with numbers")
      ->delimiter(',')
      ->check(positive);
  app.add_option("--delimiter", flags.format.delimiter, "The character between cells");
  app.add_option("--decimal", flags.format.decimal, "The decimal mark")
      ->check(CLI::IsMember({".", ","}));
  app.add_option("--skip", flags.format.skip_lines, "Lines to ignore at the top")->check(natural);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream silence;
    flags.exit_status = speaks ? app.exit(error) : app.exit(error, silence, silence);
  }
  return flags;
}

}  // namespace kmeans
