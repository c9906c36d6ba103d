#include "features/saves/saves.hpp"

#include "features/saves/assembly.hpp"

namespace skipring::features::saves {
namespace {

// The end of a run brings the next save forward, as long as saving takes this share of the time.
constexpr int pause_in_durations = 20;

struct JoinersState {
  std::optional<Outset> outset;
  std::vector<SavedRun> finished{};
  SKIPRING_FIELDS(outset, finished)
};

}  // namespace

struct Saves::Message {
  enum class Kind : std::uint8_t { prepare, ready, cut, written, done, failed, closed };

  Kind kind{};
  std::uint64_t view = 0;
  std::optional<Milestone> milestone{};  ///< of ready and cut
  Receipt receipt{};                     ///< of written, like the rest
  Slice entries{};
  BestTypes best_types{};
  SKIPRING_FIELDS(kind, view, milestone, receipt, entries, best_types)
};

const SavedRun* Outset::find(const pool::RunLabel& label) const {
  const auto found = std::ranges::find_if(manifest.runs, [&](const SavedRun& run) {
    return run.label.index == label.index && run.label.pool == label.pool;
  });
  return found == manifest.runs.end() ? nullptr : &*found;
}

void Saves::start(Outset outset) {
  const Manifest& manifest = outset_.emplace(std::move(outset)).manifest;
  for (const auto& [id, entry] : manifest.entries) entries_.offer(id, entry, 0);
  best_types_.insert(manifest.best_types.begin(), manifest.best_types.end());
  for (const SavedRun& run : manifest.runs) {
    if (run.files.empty()) finished_.emplace(run.label.key(), run);
  }
  tried_ = stamp();
}

Slice Saves::save() const {
  JoinersState state{outset_};
  for (const auto& [key, run] : finished_) state.finished.push_back(run);
  return wire::encode(state);
}

void Saves::load(const Slice& state) {
  auto [outset, finished] = wire::decode<JoinersState>(state);
  host_.joined(outset ? &*outset : nullptr);
  if (outset) start(std::move(*outset));
  for (SavedRun& run : finished) finished_.emplace(run.label.key(), run);
}

void Saves::ended(const pool::RunLabel& label, const std::vector<Slice>* totals) {
  --open_runs_;
  if (totals != nullptr) finished_.emplace(label.key(), SavedRun{label, *totals});
}

// A run that had ended is resumed too, with no jobs.
bool Saves::resume(const pool::RunLabel& label, const pool::ShareTicket& ticket) {
  const SavedRun* run = outset_->find(label);
  if (run == nullptr) return false;
  std::vector<JobsFile> files;
  for (std::size_t i = place_; i < run->files.size(); i += members_) files.push_back(run->files[i]);
  host_.fetch(ticket, std::move(files), place_ == 0 ? pool::Share{{}, run->totals} : pool::Share{});
  return true;
}

void Saves::on_view(const protocol::ViewChange& change) {
  if (!outset_) return;
  const std::vector<int>& members = change.view.members;
  epoch_ = change.view.epoch;
  rank_ = change.rank;
  view_ = {};
  checkpoints_.release();
  set_busy(false);
  if (rank_ < 0) return;
  members_ = members.size();
  place_ = static_cast<std::size_t>(std::ranges::lower_bound(members, rank_) - members.begin());
  tree_ = port().tree(members.front());
  if (epoch_ > 0) tried_.reset();
}

void Saves::on_ending(protocol::Ending ending) {
  if (ending == protocol::Ending::shutdown_begun) in_shutdown_ = true;
}

void Saves::on_messages(const protocol::Delivery& delivery) {
  delivery.for_each([&](wire::Bytes bytes) {
    auto message = wire::decode<Message>(wire::share(delivery.bytes, bytes));
    if (outset_ && message.view == epoch_) receive(std::move(message));
  });
}

// A child may answer before this rank has heard the question, but never a pass ahead.
void Saves::receive(Message message) {
  switch (message.kind) {
    case Message::Kind::prepare:
      ++view_.number;
      keep_later(checkpoints_.hold());
      view_.owed = Pass::ready;
      return;
    case Message::Kind::ready:
      ++view_.answers;
      return keep_later(message.milestone);
    case Message::Kind::cut:
      return cut(message.milestone);
    case Message::Kind::written:
      ++view_.answers;
      entries_.merge(message.entries, protocol::in_background);
      best_types_.insert(message.best_types.begin(), message.best_types.end());
      return merge(view_.receipt, std::move(message.receipt));
    case Message::Kind::done:
    case Message::Kind::failed:
      return host_.done(message.kind == Message::Kind::done);
    case Message::Kind::closed:
      ++view_.closed_children;
      return;
  }
  throw wire::Malformed("a message about a save has an unknown kind");
}

void Saves::keep_later(const std::optional<Milestone>& milestone) {
  if (milestone && (!view_.milestone || milestone->version > view_.milestone->version)) {
    view_.milestone = milestone;
  }
}

void Saves::cut(const std::optional<Milestone>& milestone) {
  Draft draft{.id = id(), .rank = rank_, .excerpts = host_.cut_pools(view_.number)};
  if (milestone) {
    const Checkpoints::Parts parts = checkpoints_.parts_of(milestone->version);
    if (is_first()) draft.global = parts.global;
    if (rank_ < milestone->owners) draft.local = parts.local;
  }
  checkpoints_.release();
  host_.write(std::move(draft));
}

void Saves::written(SaveId id, Receipt receipt) {
  if (id != this->id()) return;
  merge(view_.receipt, std::move(receipt));
  view_.owed = Pass::written;
}

void Saves::advance(Time now) {
  if (!outset_ || rank_ < 0) return;
  if (view_.owed != Pass::none && view_.answers == tree_.children.size()) answer_pass();
  if (in_shutdown_ && !view_.is_closed && view_.closed_children == tree_.children.size()) close();
  if (is_first()) lead(now);
}

void Saves::answer_pass() {
  view_.answers = 0;
  if (std::exchange(view_.owed, Pass::none) == Pass::ready) {
    auto milestone = std::exchange(view_.milestone, std::nullopt);
    if (!is_first()) return send_up({.kind = Message::Kind::ready, .milestone = milestone});
    view_.chosen = milestone;
    return send_down({.kind = Message::Kind::cut, .milestone = std::move(milestone)});
  }
  Receipt receipt = std::exchange(view_.receipt, {});
  if (is_first()) return commit(std::move(receipt));
  send_up({.kind = Message::Kind::written,
           .receipt = std::move(receipt),
           .entries = entries_.snapshot(),
           .best_types = {best_types_.begin(), best_types_.end()}});
}

void Saves::commit(Receipt receipt) {
  Manifest manifest{.best_types = {best_types_.begin(), best_types_.end()}};
  if (const Slice entries = entries_.snapshot(); !entries.empty()) {
    manifest.entries = wire::decode<BestEntries>(entries);
  }
  // A job that has been stopped is started again in order to go on.
  std::erase_if(manifest.entries, [](const auto& entry) { return best::is_stop(entry.first); });
  if (view_.chosen) manifest.checkpoint = whole_checkpoint(*view_.chosen, receipt);
  manifest.runs = whole_runs(receipt, members_);
  std::erase_if(manifest.runs,
                [this](const SavedRun& run) { return finished_.contains(run.label.key()); });
  for (const auto& [key, run] : finished_) manifest.runs.push_back(run);
  if (tried_) tried_ = {tried_->checkpoints, stamp().runs, stamp().entries};
  host_.commit(id(), std::move(manifest), std::move(receipt.failure));
}

void Saves::committed(SaveId id, bool succeeded) {
  if (id != this->id()) return;
  view_.tried = view_.begun;
  has_failed_ = !succeeded;
  ended_at_.reset();
  send_down({succeeded ? Message::Kind::done : Message::Kind::failed});
}

void Saves::close() {
  view_.is_closed = true;
  if (!is_first()) return send_up({Message::Kind::closed});
  // A save soon after a change of view lacks the checkpoint if a new rank had yet to load its part.
  if (has_failed_ || epoch_ > 0) tried_.reset();
}

void Saves::lead(Time now) {
  now_ = now;
  if (!ended_at_) {
    ended_at_ = now;
    duration_ = now - began_at_.value_or(now);
  }
  if (now >= next_save()) begin();
  view_.deadline = next_save();
  // Not before: a resize that other ranks ask for would wait for this work.
  set_busy(view_.is_closed && is_saving());
}

std::uint64_t Saves::request_save() {
  view_.wanted = view_.begun + 1;
  if (!is_saving()) begin();
  return view_.wanted;
}

void Saves::begin() {
  ++view_.begun;
  view_.deadline = protocol::never;
  began_at_ = now_;
  tried_ = stamp();
  send_down({Message::Kind::prepare});
}

Time Saves::next_save() const {
  if (is_saving()) return protocol::never;
  const bool has_news = tried_ != stamp();
  if (view_.wanted > view_.begun || (view_.is_closed && has_news)) return {};
  if (view_.is_closed || !(has_news || has_failed_ || open_runs_ > 0)) return protocol::never;
  const bool hurries = !tried_ || tried_->runs != stamp().runs;
  return *ended_at_ + (hurries ? std::min(interval_, pause_in_durations * duration_) : interval_);
}

std::optional<protocol::Stall> Saves::stall() const {
  if (!is_saving() || (!is_busy_ && view_.wanted <= view_.tried)) return std::nullopt;
  return protocol::Stall{"saving in \"" + outset_->directory + "\"",
                         "the files are still being written", view_.number};
}

void Saves::send_up(Message message) {
  message.view = epoch_;
  port().send(tree_.parent, wire::encode(message), protocol::in_background);
}

void Saves::send_down(Message message) {
  message.view = epoch_;
  port().broadcast(wire::encode(message), true, protocol::in_background);
}

void Saves::set_busy(bool busy) {
  if (std::exchange(is_busy_, busy) == busy) return;
  if (busy) {
    port().begin_work(protocol::in_background);
  } else {
    port().end_work(protocol::in_background);
  }
}

}  // namespace skipring::features::saves
