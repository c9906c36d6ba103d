#include "portfolio.hpp"

#include <skipring/toolkit/exchange.hpp>
#include <skipring/toolkit/stop.hpp>

#include <unordered_set>

namespace sat {
namespace {

using Clock = std::chrono::steady_clock;

// CaDiCaL never forgets a clause that it is given, so the stream must be thin.
constexpr skipring::ExchangeOptions exchange_options{.budget_bytes = 8 << 10,
                                                     .period = std::chrono::milliseconds(100)};
constexpr std::size_t most_clauses_remembered = 1 << 20;

/// One rank's solver, and its dealings with the others.
class Member final : Solver::Listener {
 public:
  Member(skipring::Service& service, const Formula& formula, const PortfolioOptions& options)
      : options_(options),
        stop_(service, "solved"),
        exchange_(service, "clauses", exchange_options),
        solver_(formula, service.rank(), service.size() > 1 ? options.longest_shared_clause : 0,
                *this) {}

  Effort search() {
    const Clock::time_point start = Clock::now();
    while (effort_.answer == Answer::unknown && !is_over()) {
      if (!received_.empty()) effort_.imported += solver_.import(std::exchange(received_, {}));
      const Clock::time_point now = Clock::now();
      // CaDiCaL takes clauses only between two calls of solve(), and each call starts its schedules
      // afresh. So each stretch of search lasts as long as all before it.
      next_import_ = now + (now - start);
      effort_.answer = solver_.solve();
    }
    stop_.request();
    return effort_;
  }
  Model model() { return solver_.model(); }

 private:
  void learnt(std::span<const int> clause) override {
    if (!is_new(std::as_bytes(clause))) return;
    exchange_.share(clause, static_cast<std::uint32_t>(clause.size()));
    ++effort_.exported;
  }

  bool interrupts() override {
    exchange_.inbox().drain([this](const skipring::Message& message) {
      if (!is_new(message.bytes())) return;
      std::ranges::copy(message.as_vector<int>(), std::back_inserter(received_));
      received_.push_back(0);
    });
    return is_over() || (!received_.empty() && Clock::now() >= next_import_);
  }

  bool is_over() const {
    return stop_.requested() || (options_.gives_up && options_.gives_up(effort_));
  }

  /// Rarely wrong, which only leaves a clause out or takes it twice.
  bool is_new(std::span<const std::byte> clause) {
    if (seen_.size() == most_clauses_remembered) seen_.clear();
    const std::string_view text(reinterpret_cast<const char*>(clause.data()), clause.size());
    return seen_.insert(std::hash<std::string_view>()(text)).second;
  }

  const PortfolioOptions& options_;
  skipring::Stop stop_;
  skipring::Exchange exchange_;
  Solver solver_;
  Effort effort_;
  std::vector<int> received_;
  std::unordered_set<std::size_t> seen_;
  Clock::time_point next_import_;
};

}  // namespace

Outcome solve(skipring::Service& service, const Formula& formula, const PortfolioOptions& options) {
  Member member(service, formula, options);
  Outcome outcome;
  for (const auto& part : service.all_gather(skipring::Payload::of(member.search())).get()) {
    const Answer answer = outcome.efforts.emplace_back(part.as<Effort>()).answer;
    if (answer == Answer::unknown || answer == outcome.answer) continue;
    if (outcome.winner >= 0) throw std::logic_error("two solvers have given opposite answers");
    outcome.answer = answer;
    outcome.winner = part.origin();
  }
  if (outcome.answer == Answer::satisfiable) {
    if (service.rank() == outcome.winner) service.send(0, member.model());
    if (service.rank() == 0) outcome.model = service.inbox().pop().value().as_vector<int>();
  }
  return outcome;
}

}  // namespace sat
