#include "features/best/binding/bests.hpp"

#include "runtime/access.hpp"
#include "runtime/job/fork.hpp"

namespace skipring::features::best {

Cell& Bests::cell_for(ObjectId id) {
  const std::lock_guard lock(mutex_);
  return cells_.try_emplace(id, id).first->second;
}

Cell& Bests::open_best(const std::string& name, std::string signature, std::uint64_t worst) {
  Cell& cell = cell_for(id_of_best(directory_.declare("Best", name, std::move(signature))));
  const std::lock_guard lock(cell.mutex);
  cell.name = name;
  cell.is_open = true;
  if (!cell.entry) cell.key = worst;
  return cell;
}

Cell& Bests::open_stop(const std::string& name) {
  Cell& cell = cell_for(id_of_stop(directory_.declare("Stop", name, "")));
  const std::lock_guard lock(cell.mutex);
  cell.name = name;
  cell.is_open = true;
  cell.is_stop = true;
  return cell;
}

bool Bests::offer(Cell& cell, std::uint64_t key, const Payload& witness) {
  runtime::refuse_in_forked_child();
  runtime::Gate& gate = context_.gate;
  if (!gate.admits()) gate.refuse();
  context_.check_size(witness.size());
  // Relaxed: an older key is only larger, and then the lock decides.
  if (key > cell.key.load(std::memory_order_relaxed)) return false;
  Entry entry{key, gate.membership.rank()};
  if (witness.size() > 0) entry.witness = detail::Access::share(witness);

  std::unique_lock lock(cell.mutex);
  if (cell.entry &&
      std::pair(cell.entry->key, cell.entry->origin) <= std::pair(key, entry.origin)) {
    return false;
  }
  const Generation cause = gate.cause();
  const bool is_told = std::ranges::count(cell.causes, cause) > 0;
  const auto pass_on = [this, &cell, cause](Generation) { pass_on_offers(cell, cause); };
  // Even if it has been told: a rank that leaves has collected its offers for the last time.
  if (is_told ? !gate.admits() : !gate.try_submit(runtime::Command{pass_on})) {
    lock.unlock();  // the refusal may wait for the progress thread
    gate.refuse();
  }
  if (!is_told) cell.causes.push_back(cause);
  cell.set(std::move(entry));
  ++cell.offers;
  return true;
}

std::optional<Entry> Bests::current(const Cell& cell) {
  runtime::refuse_in_forked_child();
  const std::lock_guard lock(cell.mutex);
  return cell.entry;
}

void Bests::pass_on_offers(Cell& cell, Generation cause) {
  std::unique_lock lock(cell.mutex);
  std::erase(cell.causes, cause);
  const std::optional<Entry> entry = cell.entry;
  lock.unlock();
  if (entry) entries_.offer(cell.id, *entry, cause);
}

void Bests::collect_offers() {
  std::vector<std::tuple<ObjectId, Entry, Generation>> offers;
  std::unique_lock lock(mutex_);
  for (const auto& [id, cell] : cells_) {
    const std::lock_guard cell_lock(cell.mutex);
    if (!cell.entry) continue;
    for (const Generation cause : cell.causes) offers.emplace_back(id, *cell.entry, cause);
  }
  lock.unlock();
  for (const auto& [id, entry, cause] : offers) entries_.offer(id, entry, cause);
}

void Bests::improved(ObjectId id, const Entry& entry, Generation generation) {
  Cell& cell = cell_for(id);
  std::unique_lock lock(cell.mutex);
  if (!cell.entry || entry.beats(*cell.entry)) cell.set(entry);
  if (const auto& trace = context_.observer.trace) {
    trace->note("best", cell.is_stop ? "stop requested" : "improved", cell.name,
                {{"origin", entry.origin}, {"improvements", cell.improvements}});
  }
  lock.unlock();
  if (cell.is_watched) report(cell, entry, generation);
}

void Bests::watch(Cell& cell, Cell::Watcher watcher) {
  runtime::refuse_in_forked_child();
  if (cell.is_stop) {
    const std::lock_guard lock(mutex_);
    if (!stop_thread_) stop_thread_.emplace(1, nullptr, stop_signal_, runtime::topic::all, nullptr);
  }
  auto shared = watcher ? std::make_shared<const Cell::Watcher>(std::move(watcher)) : nullptr;
  {
    const std::lock_guard lock(cell.mutex);
    cell.watcher.swap(shared);
  }
  // Also in shutdown, where other ranks may still improve the entry.
  context_.gate.tell([this, &cell](Generation cause) {
    cell.is_watched = true;
    if (const Entry* entry = entries_.find(cell.id)) report(cell, *entry, cause);
  });
}

void Bests::unwatch(Cell& cell) {
  if (runtime::in_forked_child) return;
  std::shared_ptr<const Cell::Watcher> watcher;
  {
    const std::lock_guard lock(cell.mutex);
    cell.watcher.swap(watcher);
  }
  const std::lock_guard wait(cell.watching);
}

void Bests::report(Cell& cell, const Entry& entry, Generation cause) {
  {
    const std::lock_guard lock(cell.mutex);
    if (!cell.watcher) return;
    Generation work = entries_.begin_work(cause);
    if (cell.unreported) {
      entries_.end_work(std::max(work, cell.unreported->second));
      work = std::min(work, cell.unreported->second);
    }
    cell.unreported.emplace(entry, work);
  }
  if (!cell.has_task) post_watcher(cell);
}

void Bests::post_watcher(Cell& cell) {
  cell.has_task = true;
  Task task = [this, &cell] { run_watcher(cell); };
  if (cell.is_stop) {
    stop_thread_->post(std::move(task));
    stop_signal_.notify(runtime::topic::all);
  } else {
    context_.callbacks.post(std::move(task));
  }
}

void Bests::run_watcher(Cell& cell) {
  const std::lock_guard watching(cell.watching);
  std::unique_lock lock(cell.mutex);
  const std::pair<Entry, Generation> news = *std::exchange(cell.unreported, std::nullopt);
  const std::shared_ptr<const Cell::Watcher> watcher = cell.watcher;
  lock.unlock();
  if (watcher) {
    context_.callbacks.call_traced(cell.is_stop ? "a stop callback" : "on_improved", news.second,
                                   [&] { (*watcher)(news.first); });
  }
  const auto next = [this, &cell, work = news.second](auto...) {
    entries_.end_work(work);
    cell.has_task = false;
    const std::lock_guard next_lock(cell.mutex);
    if (cell.unreported) post_watcher(cell);
  };
  if (cell.is_stop) {
    context_.gate.tell(next);
  } else {
    context_.gate.answer(next);
  }
}

void Bests::add_stats(Stats& stats) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, cell] : cells_) {
    const std::lock_guard cell_lock(cell.mutex);
    if (cell.is_stop) {
      stats.stops_requested += cell.entry ? 1 : 0;
    } else if (cell.is_open) {
      stats.best_offers += cell.offers;
      stats.best_improvements += cell.improvements;
    }
  }
}

}  // namespace skipring::features::best
