#include "dimacs.hpp"
#include "flags.hpp"
#include "portfolio.hpp"

#include <skipring/environment.hpp>

#include <atomic>
#include <csignal>
#include <iomanip>
#include <iostream>
#include <sstream>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int error_status = 1;
std::atomic<bool> interrupted = false;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Only rank 0 needs to see the file. If it is bad, no rank gets a formula.
std::optional<sat::Formula> load(skipring::Service& service, const std::string& path) {
  if (service.rank() != 0) {
    const int variables = service.inbox().pop().value().as<int>();
    if (variables < 0) return std::nullopt;
    return sat::Formula{variables, service.inbox().pop().value().as_vector<int>()};
  }
  std::optional<sat::Formula> formula;
  try {
    formula = sat::read_dimacs(path);
  } catch (const std::runtime_error& error) {
    std::cerr << "skipring-sat: " + std::string(error.what()) + '\n';
  }
  service.broadcast(skipring::Payload::of(formula ? formula->variables : -1));
  if (formula) service.broadcast(formula->literals);
  return formula;
}

void print_model(const sat::Model& model) {
  constexpr std::size_t line_width = 78;
  std::string line = "v";
  const auto add = [&line](int literal) {
    const std::string word = ' ' + std::to_string(literal);
    if (line.size() + word.size() > line_width) {
      std::cout << line + '\n';
      line.resize(1);
    }
    line += word;
  };
  std::ranges::for_each(model, add);
  add(0);
  std::cout << line << '\n';
}

void print(const sat::Outcome& outcome, double seconds, bool prints_model) {
  for (int rank = 0; const sat::Effort& effort : outcome.efforts) {
    std::cout << "c rank " << rank++ << " exported " << effort.exported << " clauses and imported "
              << effort.imported << '\n';
  }
  std::cout << std::fixed << std::setprecision(2);
  if (outcome.answer == sat::Answer::unknown) {
    std::cout << "c gave up after " << seconds << " s\ns UNKNOWN\n";
  } else {
    std::cout << "c rank " << outcome.winner << " had the answer after " << seconds << " s\n";
    const bool has_model = outcome.answer == sat::Answer::satisfiable;
    std::cout << (has_model ? "s SATISFIABLE\n" : "s UNSATISFIABLE\n");
    if (has_model && prints_model) print_model(outcome.model);
  }
  if (!std::cout.flush()) throw std::runtime_error("the answer could not be written");
}

/// Launchers combine the ranks' exit statuses in different ways, so all but rank 0 give 0.
int run(int argc, char** argv) {
  const Clock::time_point start = Clock::now();
  skipring::Service service(MPI_COMM_WORLD);
  const bool speaks = service.rank() == 0;
  sat::PortfolioOptions options;
  std::ostringstream unheard;
  const sat::Flags flags =
      sat::parse_flags(argc, argv, options.longest_shared_clause, speaks ? std::cout : unheard,
                       speaks ? std::cerr : unheard);
  if (flags.exit_status) return speaks ? *flags.exit_status : 0;
  const std::optional<sat::Formula> formula = load(service, flags.path);
  if (!formula) return speaks ? error_status : 0;

  options.longest_shared_clause = flags.longest_shared_clause;
  options.gives_up = [&](const sat::Effort&) {
    return interrupted ||
           (flags.time_limit_seconds && seconds_since(start) >= *flags.time_limit_seconds);
  };
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = true; });
  if (speaks) {
    std::cout << "c " << formula->variables << " variables, "
              << std::ranges::count(formula->literals, 0) << " clauses; " << service.size()
              << " x CaDiCaL " << sat::Solver::version() << '\n'
              << std::flush;
  }

  const sat::Outcome outcome = sat::solve(service, *formula, options);
  if (!speaks) return 0;
  if (outcome.answer == sat::Answer::satisfiable) {
    if (const auto clause = sat::first_false_clause(*formula, outcome.model)) {
      throw std::logic_error("the model of rank " + std::to_string(outcome.winner) +
                             " leaves clause " + std::to_string(*clause) + " false");
    }
  }
  print(outcome, seconds_since(start), flags.prints_model);
  return static_cast<int>(outcome.answer);
}

}  // namespace

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  try {
    return run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "skipring-sat: there is not enough memory for this formula\n";
  } catch (const std::exception& error) {
    std::cerr << "skipring-sat: " + std::string(error.what()) + '\n';
  }
  return error_status;
}
