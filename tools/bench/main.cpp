#include "flags.hpp"
#include "report.hpp"

#include <skipring/environment.hpp>

#include <mpi.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>

namespace bench {
namespace {

using Selection = std::vector<const Case*>;

bool started_as_rank() {
  return std::ranges::any_of(std::initializer_list<const char*>{"PMI_RANK", "PMI_ID", "PMIX_RANK"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

template <class Predicate>
Selection cases_where(Predicate wanted) {
  Selection cases;
  for (const Case& benchmark : all_cases()) {
    if (wanted(benchmark)) cases.push_back(&benchmark);
  }
  return cases;
}

Selection cases_named(const std::vector<std::string>& names) {
  Selection cases;
  for (const std::string& name : names) {
    auto found = cases_where([&](const Case& c) { return c.name == name; });
    if (found.empty()) {
      found = cases_where([&](const Case& c) { return !c.part && c.name.starts_with(name); });
    }
    if (found.empty()) throw std::runtime_error("no case \"" + name + "\"; --list shows them");
    cases.insert(cases.end(), found.begin(), found.end());
  }
  return cases;
}

Selection cases_for_job(const Flags& flags, int size) {
  const auto stretches = [&](const Case& c) { return c.any_size && size >= 2; };
  Selection cases = cases_named(flags.names);
  for (const Case* c : cases) {
    if (c->ranks == size || stretches(*c)) continue;
    throw std::runtime_error(c->name + " cannot run in a job of " + std::to_string(size) +
                             "; start skipring-bench without mpiexec, and it starts the right one");
  }
  const auto plain = [](const Case& c) {
    return !c.part && c.launcher.empty() && c.environment.empty();
  };
  if (cases.empty())
    cases = cases_where([&](const Case& c) { return plain(c) && c.ranks == size; });
  if (cases.empty()) cases = cases_where([&](const Case& c) { return plain(c) && stretches(c); });
  if (cases.empty()) throw std::runtime_error("use at least 2 ranks, or start it without mpiexec");
  return cases;
}

void write_file(const std::filesystem::path& path, const std::string& text) {
  std::ofstream file(path);
  if (!(file << text).flush()) throw std::runtime_error("cannot write " + path.string());
}

int publish(const Flags& flags, const Report& report) {
  std::cout << (flags.json ? to_json(report) : to_table(report)) << std::flush;
  if (!flags.out.empty()) {
    const std::filesystem::path folder = flags.out;
    std::filesystem::create_directories(folder);
    write_file(folder / "results.json", to_json(report));
    write_file(folder / "results.md", to_markdown(report));
    write_file(folder / "results.svg", to_svg(report));
  }
  const auto missed = [](const Row& row) { return row.met() == false; };
  return flags.strict && std::ranges::any_of(report.rows, missed) ? 3 : 0;
}

int run_in_job(const Flags& flags) {
  const skipring::Environment mpi;
  int rank = 0, size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  Selection cases;
  try {
    cases = cases_for_job(flags, size);
  } catch (const std::runtime_error& error) {
    if (rank == 0) std::cerr << "skipring-bench: " << error.what() << '\n';
    return 1;
  }
  Report report{describe_machine(), flags.setup.quick, {}};
  for (const Case* benchmark : cases) {
    Run run(*benchmark, flags.setup, rank, size);
    try {
      benchmark->measure(run);
    } catch (const std::exception& error) {
      // Said here, because unwinding the Environment ends the job.
      std::cerr << benchmark->name << " failed on rank " << rank << ": " << error.what() << '\n';
      throw;
    }
    report.rows.insert(report.rows.end(), run.rows().begin(), run.rows().end());
  }
  return rank == 0 ? publish(flags, report) : 0;
}

int run_jobs(const Flags& flags) {
  const Selection cases = flags.names.empty() ? cases_where([](const Case& c) { return !c.part; })
                                              : cases_named(flags.names);
  Report report{describe_machine(), flags.setup.quick, {}};
  bool failed = false;
  for (const Case* benchmark : cases) {
    const auto start = Clock::now();
    Run run(*benchmark, flags.setup, 0, starts_jobs);
    try {
      if (benchmark->ranks == starts_jobs) benchmark->measure(run);
      const auto rows = benchmark->ranks == starts_jobs ? run.rows() : run.launch(benchmark->name);
      report.rows.insert(report.rows.end(), rows.begin(), rows.end());
      std::cerr << benchmark->name << " took " << show_number(seconds_since(start)) << " s\n";
    } catch (const std::exception& error) {
      std::cerr << benchmark->name << " failed: " << error.what() << '\n';
      failed = true;
    }
  }
  const int status = publish(flags, report);
  return failed ? 1 : status;
}

int run(const Flags& flags) {
  if (flags.list) {
    for (const Case* c : cases_where([](const Case& any) { return !any.part; })) {
      std::cout << std::left << std::setw(22) << c->name << c->summary << '\n';
    }
    return 0;
  }
  if (!flags.from.empty()) {
    std::ostringstream text;
    text << std::ifstream(flags.from).rdbuf();
    return publish(flags, from_json(text.str()));
  }
  return flags.in_job || started_as_rank() ? run_in_job(flags) : run_jobs(flags);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    const auto parsed = bench::parse_flags(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    return bench::run(std::get<bench::Flags>(parsed));
  } catch (const std::exception& error) {
    std::cerr << "skipring-bench: " << error.what() << '\n';
    return 1;
  }
}
