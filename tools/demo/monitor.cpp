#include "monitor.hpp"

#include "branch.hpp"

#include <condition_variable>

namespace tsp {

Monitor::Monitor(skipring::Service& service, const skipring::Best<Length>& best,
                 skipring::Stop& stop, const SearchOptions& options)
    : service_(service),
      best_(best),
      stop_(stop),
      options_(options),
      thread_([this](const std::stop_token& ending) { watch(ending); }) {}

void Monitor::begin_subproblem(Length bound) {
  const std::lock_guard lock(mutex_);
  current_ = bound;
  own_.lowest = std::min(own_.lowest, bound);
}

void Monitor::count_node(Length bound) {
  const std::lock_guard lock(mutex_);
  ++own_.nodes;
  if (current_ == Subproblem::no_bound) own_.lowest = current_ = bound;
}

void Monitor::end_subproblem() {
  const std::lock_guard lock(mutex_);
  current_ = nothing;
}

void Monitor::watch(const std::stop_token& ending) {
  constexpr std::chrono::milliseconds period(100);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any pause;
  try {
    while (!ending.stop_requested()) {
      const auto reason = options_.reason_to_stop ? options_.reason_to_stop() : std::nullopt;
      if (reason) stop_.request(*reason);
      report();
      show();
      pause.wait_for(lock, ending, period, [] { return false; });
    }
    show();
  } catch (const skipring::Error&) {
    return;  // the service has failed, which the search reports
  }
}

void Monitor::report() {
  Report report;
  {
    const std::lock_guard lock(mutex_);
    report = own_;
    report.open = service_.stats().jobs_held + (current_ == nothing ? 0 : 1);
    own_.lowest = current_;
  }
  try {
    service_.send(service_.view().members.front(), skipring::Payload::of(report));
  } catch (const skipring::Error& error) {
    if (error.code() != skipring::Errc::rank_lost) throw;
  }
}

// A rank takes its lowest bound first, so what it works on bounds all that it holds. Two reports
// cover a subproblem that has moved between ranks meanwhile.
void Monitor::show() {
  service_.inbox().drain([this](const skipring::Message& message) {
    auto& [newer, older] = reports_[message.origin()];
    older = std::exchange(newer, message.as<Report>());
  });
  const std::vector<int> members = service_.view().members;
  const auto entry = best_.current();
  if (!options_.on_progress || !entry || service_.rank() != members.front()) return;

  Progress progress{entry->score, entry->origin};
  Length lowest = nothing;
  for (const auto& [rank, reports] : reports_) {
    progress.nodes += reports[0].nodes;
    if (!std::ranges::binary_search(members, rank)) continue;
    progress.open += reports[0].open;
    lowest = std::min({lowest, reports[0].lowest, reports[1].lowest});
  }
  const bool all_have_reported =
      std::ranges::all_of(members, [this](int rank) { return reports_.contains(rank); });
  if (all_have_reported && lowest != nothing && lowest != Subproblem::no_bound) {
    progress.bound = std::min(lowest, progress.best);
  }
  options_.on_progress(progress);
}

}  // namespace tsp
