// Every rank keeps the same list of open subproblems. To work on one, it proposes the subproblem's
// id as a key: if several ranks do, exactly one is approved. The winner searches for a while, and
// broadcasts any better tour at once and, at the end, the pieces it did not get to. A rank with
// nothing to claim waits in pop_until_quiet(), which ends when all do and nothing is under way.
#include "search.hpp"

#include "branch.hpp"
#include "packing.hpp"

#include <skipring/skipring.hpp>

#include <map>
#include <mutex>
#include <set>
#include <tuple>

namespace tsp {
namespace {

enum class News : char { tour, report };

/// Names a subproblem. Ordered so that the most promising comes first.
struct Ticket {
  Length bound;
  int rank;
  int number;
  auto operator<=>(const Ticket&) const = default;

  std::string key() const { return std::to_string(rank) + '.' + std::to_string(number); }
};

/// The subproblems that have an owner. Shared by the callbacks and the searching thread.
class Claims {
 public:
  bool contains(const Ticket& ticket) const {
    const std::lock_guard lock(mutex_);
    return tickets_.contains(ticket);
  }
  void add(const Ticket& ticket) {
    const std::lock_guard lock(mutex_);
    tickets_.insert(ticket);
  }

 private:
  mutable std::mutex mutex_;
  std::set<Ticket> tickets_;
};

/// One rank's part of the search. Owned by the thread that calls solve().
class Searcher {
 public:
  Searcher(MPI_Comm comm, const Instance& instance, const SearchOptions& options)
      : instance_(instance),
        options_(options),
        service_(comm, {.judge =
                            [this](const skipring::Proposal& claim) {
                              return !claims_.contains(claim.as<Ticket>());
                            },
                        .on_decision =
                            [this](const skipring::Decision& claim) {
                              if (claim.approved()) claims_.add(claim.as<Ticket>());
                            }}) {
    progress_.efforts.resize(service_.size());
    open_.emplace(Ticket{Subproblem::no_bound, -1, 0}, whole_problem(instance));
  }

  Progress run() {
    announce(local_search(instance_, service_.rank(), options_.kicks));
    for (;;) {
      read_inbox();
      if (const auto ticket = pick()) {
        const auto claim = skipring::Payload::of(*ticket);
        if (service_.submit_proposal(claim, {.key = ticket->key()}).get().approved()) {
          search(*ticket);
        }
      } else if (const auto message = service_.inbox().pop_until_quiet()) {
        learn(message->origin(), message->bytes());
      } else {
        break;
      }
    }
    service_.shutdown();
    return progress_;
  }

 private:
  // Ranks start at different places near the front, so that they seldom want the same one.
  std::optional<Ticket> pick() const {
    std::optional<Ticket> choice;
    int skip = service_.rank();
    for (const auto& [ticket, subproblem] : open_) {
      if (claims_.contains(ticket)) continue;
      choice = ticket;
      if (skip-- == 0) break;
    }
    return choice;
  }

  // Depth first. While other ranks lack work, the pieces go on offer after a single step.
  void search(const Ticket& ticket) {
    const bool scarce = open_.size() < progress_.efforts.size();
    const int budget = scarce ? 1 : options_.nodes_per_claim;
    std::vector<Subproblem> stack{open_.at(ticket)};
    int nodes = 0;
    for (; nodes < budget && !stack.empty(); ++nodes) {
      read_inbox();
      auto [tour, children] = expand(instance_, std::move(stack.back()), progress_.best.length);
      stack.pop_back();
      if (tour) announce(*tour);
      for (Subproblem& child : children) stack.push_back(std::move(child));
    }

    Packer report;
    report.value(News::report).value(ticket).value(nodes);
    for (const Subproblem& piece : stack) {
      report.value(Ticket{piece.bound, service_.rank(), offers_made_++});
      report.list(piece.edges).list(piece.penalties);
    }
    tell_all(report.take());
  }

  void announce(const Tour& tour) {
    tell_all(Packer().value(News::tour).value(tour.length).list(tour.cities).take());
  }

  // A broadcast reaches the other ranks only.
  void tell_all(const std::vector<std::byte>& news) {
    service_.broadcast(news);
    learn(service_.rank(), news);
  }

  void read_inbox() {
    while (const auto message = service_.inbox().try_pop()) {
      learn(message->origin(), message->bytes());
    }
  }

  void learn(int origin, std::span<const std::byte> bytes) {
    Unpacker news(bytes);
    News kind{};
    news.value(kind);
    if (kind == News::tour) {
      learn_tour(origin, news);
    } else {
      learn_report(origin, news);
    }

    const Length best = progress_.best.length;
    while (!open_.empty() && open_.rbegin()->first.bound >= best) open_.erase(--open_.end());
    progress_.open = open_.size();
    progress_.bound = open_.empty() ? best : open_.begin()->first.bound;
    if (options_.on_progress) options_.on_progress(progress_);
  }

  // Ties are broken the same way everywhere, so all ranks end with the same tour.
  void learn_tour(int origin, Unpacker& news) {
    Tour tour;
    news.value(tour.length).list(tour.cities);
    Tour& best = progress_.best;
    if (best.cities.empty() ||
        std::tie(tour.length, origin) < std::tie(best.length, progress_.found_by)) {
      best = std::move(tour);
      progress_.found_by = origin;
    }
  }

  // Different origins are not ordered: a piece's report may come before the one that offers it.
  void learn_report(int origin, Unpacker& news) {
    Ticket ticket{};
    int nodes = 0;
    news.value(ticket).value(nodes);
    if (open_.erase(ticket) == 0) finished_early_.insert(ticket);
    ++progress_.efforts[origin].claims;
    progress_.efforts[origin].nodes += nodes;

    while (!news.done()) {
      Subproblem piece;
      news.value(ticket).list(piece.edges).list(piece.penalties);
      piece.bound = ticket.bound;
      if (finished_early_.erase(ticket) == 0) open_.emplace(ticket, std::move(piece));
    }
  }

  const Instance& instance_;
  const SearchOptions& options_;
  Progress progress_;
  std::map<Ticket, Subproblem> open_;
  std::set<Ticket> finished_early_;
  int offers_made_ = 0;
  Claims claims_;
  skipring::Service service_;  // last, because its callbacks use claims_ until it is gone
};

}  // namespace

Progress solve(MPI_Comm comm, const Instance& instance, const SearchOptions& options) {
  return Searcher(comm, instance, options).run();
}

}  // namespace tsp
