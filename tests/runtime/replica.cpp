#include "runtime/replica.hpp"

#include "support/scenario.hpp"

using namespace skipring;

namespace test {
namespace {

// A payload's number holds the sending process and its count of messages.
constexpr int per_process = 1 << 24;

void mix(std::uint64_t& history, const std::string& event) {
  history = std::hash<std::string>()(std::to_string(history) + event);
}

}  // namespace

std::string listed(const std::vector<int>& ranks) {
  std::string text;
  for (const int rank : ranks) text += (text.empty() ? "" : " ") + std::to_string(rank);
  return text;
}

Replica::Replica(Options options, Hooks hooks) : hooks_(std::move(hooks)) {
  require_world_size();
  options.judge = [this](const Proposal& proposal) {
    hooks_.judge();
    const int number = number_of(proposal);
    EXPECT(number >= 0);
    return number % 11 == Service::current().rank() ? Vote::reject("no") : Vote::approve(1);
  };
  options.on_decision = [this](const Decision& decision) {
    learn(decision);
    hooks_.on_decision(decision);
  };
  options.on_view = [this](const View& view) {
    learn(view);
    hooks_.on_view(view);
  };
  options.save_state = [this] {
    hooks_.save_state();
    // Large enough to need several chunks.
    auto state = pattern(100000, 0);
    const Ledger now = ledger();
    std::memcpy(state.data(), &now, sizeof now);
    return state;
  };
  options.load_state = [this](std::span<const std::byte> state) {
    hooks_.load_state();
    const std::lock_guard lock(mutex_);
    EXPECT(state.size() == 100000 && !joined_ && members_.empty());
    std::memcpy(&ledger_, state.data(), sizeof ledger_);
    joined_ = true;
  };
  options.tuning.frame_bytes = small_pieces().frame_bytes;
  options.tuning.chunk_bytes = small_pieces().chunk_bytes;
  const bool is_spare = process_ >= size() - options.spares;
  service_.emplace(MPI_COMM_WORLD, options);
  EXPECT(joined_ == is_spare);
}

Replica::Ledger Replica::ledger() const {
  const std::lock_guard lock(mutex_);
  return ledger_;
}

void Replica::learn(const Decision& decision) {
  const std::lock_guard lock(mutex_);
  EXPECT(outcomes_.emplace(decision.id(), describe(decision)).second);
  if (!decision.approved()) return;
  EXPECT(decision.sequence() == ledger_.approvals++);
  EXPECT(decision.tally().count == std::ssize(members_));
  ++ledger_.approvals_of_process.at(number_of(decision) / per_process);
  mix(ledger_.history, describe(decision));
}

void Replica::learn(const View& view) {
  const std::lock_guard lock(mutex_);
  const auto has = [](const auto& ranks, int rank) {
    return std::ranges::binary_search(ranks, rank);
  };
  if (!members_.empty()) {
    EXPECT(view.epoch == ledger_.epoch + 1);
    for (int rank = 0; rank < 32; ++rank) {
      const bool stays = has(members_, rank) && !has(view.left, rank);
      EXPECT(has(view.members, rank) == (stays || has(view.joined, rank)));
    }
  } else if (joined_) {
    // If the rank that was to give the state dies first, the state is that of a later view.
    EXPECT(has(view.joined, Service::current().rank()) || (view.epoch > 1 && !view.left.empty()));
  }
  members_ = view.members;
  ledger_.epoch = view.epoch;
  ledger_.departures += static_cast<int>(view.left.size());
  mix(ledger_.history, listed(view.members) + "+" + listed(view.joined) + "-" + listed(view.left));
}

void Replica::step() {
  std::vector<Future<Decision>> open;
  for (int i = 0; i < 3; ++i, ++sent_) {
    const int number = process_ * per_process + sent_;
    service_->broadcast(numbered(number, sent_ % 8 == 5 ? 70000 : 20));
    open.push_back(service_->submit_proposal(numbered(number, sent_ % 16 == 7 ? 40000 : 4),
                                             {.key = i == 1 ? "shared" : ""}));
  }
  for (const auto& future : open) approved_ += future.get().approved();
  for (const auto& message : drain(service_->inbox())) read(message);
}

void Replica::read(const Message& message) {
  const int number = number_of(message);
  EXPECT(number >= 0);
  // Only a process that joined may have missed the start of a stream.
  const int first = joined_ ? number % per_process : 0;
  Stream& stream = streams_.try_emplace(number / per_process, Stream{first, first}).first->second;
  EXPECT(number % per_process == stream.next++);
}

void Replica::work_until(const std::function<bool()>& done) {
  while (!done()) step();
  for (int i = 0; i < 3; ++i) step();
}

void Replica::compare() {
  while (const auto message = service_->inbox().pop_until_quiet()) read(*message);
  const Ledger last = ledger();
  EXPECT(last.approvals_of_process.at(process_) == approved_);
  EXPECT(approved_ > 0);

  MPI_Comm comm = service_->make_comm();
  const View view = service_->view();
  const auto ranks = allgather(service_->rank(), comm);
  EXPECT(std::ranges::equal(ranks, view.members));
  EXPECT(same_everywhere(std::to_string(last.history), comm));

  // Every member knows where each stream ends, and those that were always there know all of them.
  streams_[process_] = {0, sent_};
  std::string of_members, of_all;
  for (const auto process : allgather(process_, comm)) {
    of_members += " " + std::to_string(streams_.at(static_cast<int>(process)).next);
  }
  EXPECT(same_everywhere(of_members, comm));
  if (!joined_) {
    for (const auto& [process, stream] : streams_) of_all += listed({process, stream.next}) + "\n";
    const std::lock_guard lock(mutex_);
    for (const auto& entry : outcomes_) of_all += entry.second + "\n";
  }
  for (const auto& other : allgather(of_all, comm))
    EXPECT(joined_ || other.empty() || other == of_all);

  if (rank(comm) == 0) {
    say("agreed: members " + listed(view.members) + " of " + std::to_string(service_->size()));
  }
  MPI_Comm_free(&comm);
}

}  // namespace test
