#include "features/collectives/participant.hpp"

#include <algorithm>

namespace skipring::features::collectives {
namespace {

std::string call_name(Position position) {
  return "collective call " + std::to_string(position + 1);
}

int first_gap(const std::vector<int>& members) {
  int rank = 0;
  while (rank < std::ssize(members) && members[static_cast<std::size_t>(rank)] == rank) ++rank;
  return rank;
}

}  // namespace

Participant::Participant(Place place, JoinKind entry)
    : place_(std::move(place)),
      entry_(entry),
      log_(place_),
      blank_(entry != JoinKind::founder),
      level_(entry == JoinKind::founder),
      call_size_(place_.size),
      census_(std::in_place, place_, log_, blank_) {}

template <class Step>
void Participant::guarded(Step step) {
  const auto fail = [this](const std::string& what) {
    call_.reset();
    break_job(Errc::aborted,
              "Collectives failed on rank " + std::to_string(place_.rank) + ": " + what);
  };
  try {
    step();
    advance();
  } catch (const std::exception& error) {
    fail(error.what());
    throw;
  } catch (...) {
    fail("an exception of unknown type");
    throw;
  }
}

void Participant::on_view(std::uint64_t epoch, std::shared_ptr<const protocol::Layout> layout) {
  guarded([&] {
    attempt_.reset();
    recovery_.reset();
    early_.clear();
    peeks_.clear();
    level_ = false;
    place_.epoch = epoch;
    const int size = place_.size = layout->size();
    place_.layout = std::move(layout);
    // Even if the size comes back, prepare may have run for this one meanwhile.
    if (prepared_size_ != size) prepared_size_.reset();
    if (place_.rank >= size) {
      broken_ = Fault{Errc::closed, "rank " + std::to_string(place_.rank) +
                                        " has left the job, which now has " + std::to_string(size) +
                                        " ranks"};
      return;
    }
    log_.on_view();
    census_.emplace(place_, log_, blank_);
    if (broken_) {
      announce_broken();  // whoever said it first may have died halfway through
    } else if (log_.checkpoint().label.copies > 0 || log_.shares_out_results()) {
      census_->start();  // copies are missing or misplaced, and the next call may be far off
    }
  });
}

void Participant::on_message(int from, Slice message) {
  guarded([&] { dispatch(read_message(from, std::move(message))); });
}

void Participant::dispatch(const Message& message) {
  const Head& head = message.head;
  if (head.epoch != place_.epoch || broken_) return;
  switch (head.kind) {
    case Kind::ask:
    case Kind::status:
    case Kind::recall:
    case Kind::recalled:
    case Kind::tidings:
      census_->on_message(message);
      break;
    case Kind::broken:
      broken_ = wire::decode<Fault>(message.body);
      announce_broken(message.from);
      break;
    case Kind::fetch:
      log_.serve(wire::decode<Fetch>(message.body), [&](const Goods& goods) {
        place_.send(message.from,
                    make_message({.kind = Kind::goods, .epoch = place_.epoch}, goods));
      });
      break;
    case Kind::goods:
      if (!recovery_) break;
      recovery_->on_goods(message.from, wire::decode<Goods>(message.body));
      if (!blank_ && recovery_->done()) log_.restock(recovery_->inheritance());
      break;
    case Kind::peek:
      peeks_.push_back(message);
      break;
    case Kind::pending:
      if (recovery_) recovery_->on_pending(wire::decode<Pending>(message.body));
      break;
    default:
      if (attempt_ && head.position == log_.completed()) {
        attempt_->on_message(message);
      } else if (head.position >= log_.completed()) {
        early_.push_back(message);
      }
  }
}

// Only inside a call is a lazy model known to be at rest. Inside a checkpoint it is already the
// next version, so the asker gets that one, and helps to commit it.
void Participant::answer_peeks() {
  const Call* const call = live_call();
  if (call == nullptr && !in_shutdown_) return;
  for (const Message& peek : std::exchange(peeks_, {})) {
    Pending pending{call != nullptr ? call->signature : Signature{}, std::nullopt};
    if (peek.head.index != 0 && pending.signature.verb != Verb::local_checkpoint) {
      pending.global = (log_.staged() ? *log_.staged() : log_.checkpoint()).materialize();
    }
    place_.send(peek.from, make_message({.kind = Kind::pending, .epoch = place_.epoch}, pending));
  }
}

void Participant::begin(Call call) {
  guarded([&] {
    call_ = std::move(call);
    prepared_size_.reset();
  });
}

bool Participant::wants_prepare() const {
  return call_ && live_call() == &*call_ && level_ && call_->needs_prepare &&
         prepared_size_ != place_.size;
}

bool Participant::is_routine(const Slice& message) const {
  constexpr std::size_t quick_bytes = 4096;
  if (!attempt_ || !call_ || stand_in_ || moves_pieces() || message.size() > quick_bytes)
    return false;
  if (!call_->combine_is_builtin && call_->signature.verb != Verb::broadcast) return false;
  const Kind kind = wire::Reader(message).get<Kind>();
  return (kind == Kind::up || kind == Kind::down) && peeks_.empty();
}

// For another size it counts for nothing: that size may come back while prepare runs again.
void Participant::prepared(int size) {
  guarded([&] {
    if (size == place_.size) prepared_size_ = size;
  });
}

void Participant::abandon() {
  answer_.reset();
  if (!call_ || call_->signature.verb == Verb::shutdown) return;
  if (!wants_prepare()) {
    break_job(Errc::aborted,
              "rank " + std::to_string(place_.rank) + " broke off " + describe(call_->signature));
  }
  call_.reset();
}

void Participant::nudge() {
  if (attempt_) attempt_->nudge();
}

void Participant::enter_shutdown() {
  guarded([&] {
    in_shutdown_ = true;
    cursor_ = log_.completed();
    backlog_.clear();
  });
}

/// The call that this rank is in at the log's position, if it has come so far.
const Call* Participant::live_call() const {
  if (stand_in_) return &*stand_in_;
  return call_ && !blank_ && cursor_ == log_.completed() ? &*call_ : nullptr;
}

void Participant::advance() {
  while (step()) {
  }
}

bool Participant::step() {
  if (broken_) {
    attempt_.reset();
    recovery_.reset();
    stand_in_.reset();
    early_.clear();
    if (call_) answer({.fault = broken_});
    return false;
  }
  if (in_shutdown_ && !call_ && !early_.empty()) call_ = Call{};
  const Call* const call = live_call();
  if (call != nullptr && call->signature.is_checkpoint() && !log_.staged()) stage(*call);
  if (!peeks_.empty()) answer_peeks();
  if (!level_ && !blank_ && !recovery_ && census_->outcome()) {
    recovery_.emplace(place_, *census_->outcome(), log_);
  }
  if (!call_) return false;

  const bool has_gap = std::ssize(place_.layout->members()) < place_.size;
  if (!blank_ && call == nullptr) {
    replay();
  } else if (!level_ && !(blank_ && has_gap)) {
    // Even beside a gap: the call may have ended elsewhere, with every rank's share in it.
    return recover();
  } else if (has_gap) {
    give_up(Errc::rank_lost, "rank " + std::to_string(first_gap(place_.layout->members())) +
                                 " is lost and no spare is left to replace it, so " +
                                 describe(call_->signature) +
                                 " would lack its share; start the job with more spares");
  } else {
    return compute(*call);
  }
  return true;
}

void Participant::stage(const Call& call) {
  forget_model();  // by now the program has changed it
  Snapshot& staged = log_.staged().emplace();
  staged.label.version = log_.checkpoint().label.version + 1;
  staged.label.resume = log_.completed() + 1;
  staged.global = call.global;
  staged.serialize = call.serialize;
}

bool Participant::recover() {
  if (!census_->outcome()) {
    census_->start();
    return census_->outcome().has_value();
  }
  if (!recovery_) recovery_.emplace(place_, *census_->outcome(), entry_ == JoinKind::resize);
  if (!recovery_->done()) return false;
  finish_recovery();
  return true;
}

bool Participant::is_settled_in(std::uint64_t epoch) const {
  return epoch == place_.epoch && (level_ || (!blank_ && recovery_ && recovery_->done()));
}

void Participant::finish_recovery() {
  Inheritance inheritance = std::move(recovery_->inheritance());
  const std::optional<Pending> pending = recovery_->pending();
  recovery_.reset();
  level_ = true;
  if (!blank_) {
    if (log_.completed() < inheritance.completed)
      complete(inheritance.results.at(log_.completed()));
    return;
  }

  blank_ = false;
  log_.inherit(inheritance);
  const bool starts_here = entry_ == JoinKind::resize && !inheritance.loaded_at && pending &&
                           pending->signature == call_->signature;
  if (in_shutdown_ || starts_here) {
    cursor_ = log_.completed();
    version_ = log_.checkpoint().label.version;
    return;
  }
  backlog_ = std::move(inheritance.results);
  if (pending && pending->global && pending->signature.is_checkpoint()) {
    stand_in_ = Call{.signature = pending->signature, .global = pending->global};
  }
}

bool Participant::compute(const Call& call) {
  const Signature& signature = call.signature;
  if (!attempt_) {
    if (signature.verb == Verb::broadcast && signature.argument >= place_.size) {
      give_up(Errc::invalid_argument,
              "the root of a broadcast is " + std::to_string(signature.argument) +
                  ", but the ranks are 0 to " + std::to_string(place_.size - 1));
      return true;
    }
    if (wants_prepare()) return false;
    Snapshot* const staged = log_.staged() ? &*log_.staged() : nullptr;
    if (staged != nullptr) staged->label.size = place_.size;
    if (signature.verb == Verb::local_checkpoint) {
      staged->locals.clear();
      staged->label.owners = place_.size;
      staged->label.copies = signature.argument;
    }
    attempt_.emplace(place_, log_.completed(), call, staged != nullptr ? &staged->locals : nullptr);
    for (const Message& message : std::exchange(early_, {})) dispatch(message);
  }
  if (!attempt_->done()) return false;
  const Result result = attempt_->take_result();
  attempt_.reset();
  complete(result);
  return true;
}

void Participant::complete(const Result& result) {
  const Position position = log_.completed();
  log_.append(result);
  if (stand_in_) {
    stand_in_.reset();
    backlog_.emplace(position, result);
  } else {
    deliver(result);
  }
}

void Participant::replay() {
  const Label& label = log_.checkpoint().label;
  if (call_->signature.verb == Verb::load && !loaded_) {
    if (log_.loaded_at()) cursor_ = std::max(cursor_, *log_.loaded_at() + 1);
    if (const auto last = backlog_.find(cursor_ - 1); last != backlog_.end()) {
      call_size_ = last->second.size;
    }
    if (label.resume > cursor_) {
      cursor_ = label.resume;
      call_size_ = label.size;
    }
    backlog_.erase(backlog_.begin(), backlog_.lower_bound(cursor_));
    load();
    return;
  }
  const auto entry = backlog_.extract(cursor_);
  if (entry.empty()) {
    break_job(Errc::rank_lost,
              "rank " + std::to_string(place_.rank) + " must replay " + call_name(cursor_) +
                  ", but no rank holds its result any more; raise result_copies, or call "
                  "load_checkpoint() earlier and checkpoint() more often");
    return;
  }
  Result& result = entry.mapped();
  if (result.mismatch.empty() && result.signature != call_->signature) {
    result.mismatch = "rank " + std::to_string(place_.rank) + " replays " +
                      describe(call_->signature) + ", but the job made " +
                      describe(result.signature);
  }
  deliver(result);
}

void Participant::deliver(const Result& result) {
  const Position position = cursor_++;
  call_size_ = result.size;
  if (!result.mismatch.empty()) {
    answer({.fault = Fault{Errc::mismatch, call_name(position) + " differs: " + result.mismatch +
                                               "; all ranks must make the same calls in order"}});
  } else if (result.signature.verb == Verb::load) {
    load();
  } else {
    if (result.signature.is_checkpoint()) ++version_;
    answer({.pieces = result.pieces});
  }
}

void Participant::load() {
  Snapshot& checkpoint = log_.checkpoint();
  const std::string name = "checkpoint " + std::to_string(checkpoint.label.version);
  const std::string rank = "rank " + std::to_string(place_.rank);
  const bool has_local = place_.rank < checkpoint.label.owners;
  if (has_local && !checkpoint.locals.contains(place_.rank)) {
    break_job(Errc::rank_lost, rank + "'s local part of " + name + " is lost with all its " +
                                   std::to_string(checkpoint.label.copies) +
                                   " copies; raise CollectivesOptions::local_copies");
  } else if (!checkpoint.materialize()) {
    break_job(Errc::rank_lost,
              rank + " needs lazy " + name +
                  ", but no rank can serialize it any more: its Collectives is destroyed, or it is "
                  "in a checkpoint with a local part; use checkpoint() just before either");
  } else {
    loaded_ = true;
    version_ = checkpoint.label.version;
    answer({.global = *checkpoint.global,
            .local = has_local ? checkpoint.locals.at(place_.rank) : Slice()});
  }
}

void Participant::answer(Answer answer) {
  if (call_->signature.verb != Verb::shutdown) answer_ = std::move(answer);
  call_.reset();
}

/// Ends the call here without a result; the next call takes its position.
void Participant::give_up(Errc code, std::string text) {
  log_.staged().reset();
  stand_in_.reset();
  answer({.fault = Fault{code, std::move(text)}});
}

void Participant::break_job(Errc code, std::string text) {
  attempt_.reset();
  if (broken_) return;
  broken_ = Fault{code, std::move(text)};
  announce_broken();
}

void Participant::announce_broken(int except) {
  const Slice message = make_message({.kind = Kind::broken, .epoch = place_.epoch}, *broken_);
  topology::Branch tree = place_.branch();
  if (tree.parent >= 0) tree.children.push_back(tree.parent);
  for (const int neighbour : tree.children) {
    if (neighbour != except) place_.send(neighbour, message);
  }
}

std::string Participant::waits_for() const {
  if (!call_) return "nothing";
  const std::string call = call_name(cursor_) + ", " + describe(call_->signature) + ", waits for ";
  if (!level_) return call + (recovery_ ? recovery_->waits_for() : census_->waits_for());
  return call + (attempt_ ? attempt_->waits_for() : "its prepare function");
}

std::unique_ptr<Participant> join(const protocol::ViewChange& change, Shape shape,
                                  std::function<void(int to, Slice message)> send) {
  const View& view = change.view;
  const bool replaces = !change.resized || std::ranges::count(view.left, change.rank) > 0;
  return std::make_unique<Participant>(
      Place{change.rank, change.layout->size(), view.epoch, change.layout, shape, std::move(send)},
      view.epoch == 0 ? JoinKind::founder
      : replaces      ? JoinKind::replacement
                      : JoinKind::resize);
}

}  // namespace skipring::features::collectives
