#include "transport/mesh.hpp"

#include "transport/survival/roll_call.hpp"
#include "transport/survival/ulfm.hpp"

#include <algorithm>
#include <array>
#include <mutex>

namespace skipring::transport {
namespace {

constexpr int head_tag = 0;
constexpr int body_tag = 1;
constexpr int heads_per_poll = 64;
constexpr std::size_t untested_sends = 2;

/// MPI may touch the buffer of a request that is never completed, so it must stay for good.
void keep_for_ever(wire::Slice bytes) {
  static std::mutex mutex;
  static auto* const kept = std::make_unique<std::vector<wire::Slice>>().release();
  const std::lock_guard lock(mutex);
  kept->push_back(std::move(bytes));
}

/// It may also be a goodbye, which is empty, or a mark.
bool begins_frame(const wire::Slice& head) { return head.size() > Throttle::mark_bytes; }

}  // namespace

Mesh::Mesh(Communicator comm, int node, bool wake_socket, const std::function<void()>& before_sleep)
    : comm_(std::move(comm)), deaths_(comm_.get()) {
  struct Card {
    BellAddress bell;
    std::int64_t node;
    cpu_set_t cores;
  };
  const int self = comm_.rank();
  const std::vector<Card> cards =
      comm_.allgather(Card{counter_.address(), node, threads::own_cores()}, before_sleep);
  bool reaches_all = true;
  for (int process = 0; const Card& card : cards) {
    nodes_.push_back(static_cast<int>(card.node));
    if (card.node == node) cores_[process] = card.cores;
    if (card.node == node && process != self) {
      auto bell = Doorbell::attach(card.bell);
      reaches_all = reaches_all && bell != nullptr;
      if (bell) bells_[process] = {std::move(bell), card.bell.counter};
    }
    ++process;
  }
  if (!reaches_all) bells_.clear();

  const std::vector<int> rings = comm_.allgather(reaches_all ? 1 : 0, before_sleep);
  for (int process = 0; process < comm_.size(); ++process) {
    announces_.push_back(nodes_[process] == node && rings[process] != 0);
    if (announces_.back() || process == self) continue;
    all_announce_ = false;
    if (nodes_[process] == node) neighbours_announce_ = false;
  }
  if (std::ranges::count(nodes_, node) < comm_.size()) {
    auto socket = wake_socket ? WakeSocket::share() : nullptr;
    const std::vector<WakeAddress> addresses =
        comm_.allgather(socket ? socket->address() : WakeAddress(), before_sleep);
    waker_ = Waker(std::move(socket), addresses, nodes_, self);
  }
  written_.resize(nodes_.size());
  if (launched_to_survive()) canary_words_.emplace(std::random_device()());
  if (ulfm::is_on()) throttle_.emplace();
}

Mesh::~Mesh() {
  if (unfinished_rolls_ > 0) comm_.release();
  if (phase_ == Phase::open || orderly_) return;
  if (barrier_ != MPI_REQUEST_NULL) keep_for_ever(has_strays_.slice(0, 1));
  for (auto& [process, bytes] : sent_) keep_for_ever(std::move(bytes));
  while (!sources_.empty()) forget(sources_.begin()->first);
  counter_.retire();
  comm_.release();
}

bool Mesh::call_roll(const std::vector<int>& ranks, int tag,
                     const std::function<bool(bool)>& gives_up) {
  ++unfinished_rolls_;  // before the look at `takes_rolls_`, as closing does the reverse
  if (!takes_rolls_ || !transport::call_roll(comm_, ranks, tag, gives_up)) return false;
  --unfinished_rolls_;
  return true;
}

threads::Crowding Mesh::crowding(const std::function<bool(int)>& works) const {
  std::vector<cpu_set_t> masks;
  for (const auto& [process, cores] : cores_) {
    if (works(process)) masks.push_back(cores);
  }
  return threads::crowding_of(cores_.at(comm_.rank()), masks);
}

void Mesh::send(int process, wire::Frame frame) {
  if (phase_ != Phase::open || forgotten_.contains(process)) return;
  if (pairs_ && !pairs_->unsaid.contains(process)) return;
  written_[process] = true;
  waker_.wake(process);  // first, because waking takes longer than the frame
  // The count and the frame cross to the other core side by side, unless a death could part them.
  if (!canary_words_) announce(process);
  post_send(process, std::move(frame.head), head_tag, false);
  if (!frame.body.empty()) post_send(process, std::move(frame.body), body_tag, false);
  if (canary_words_) announce(process);
}

void Mesh::post_send(int process, wire::Slice bytes, int tag, bool synchronous) {
  const auto lock = ulfm::lock_progress();
  Throttle::Send send{process, std::move(bytes), tag, synchronous};
  if (!throttle_ || nodes_[process] != nodes_[comm_.rank()]) {
    start_send(std::move(send));
  } else if (auto turn = throttle_->offer(std::move(send))) {
    take_turn(std::move(*turn));
  }
}

void Mesh::take_turn(Throttle::Turn turn) {
  static constexpr std::array<std::byte, Throttle::mark_bytes> mark{};
  const int process = turn.send.process;
  if (turn.mark != nullptr && !deaths_.send(mark, process, head_tag, true, *turn.mark)) {
    announce(process);
  }
  start_send(std::move(turn.send));
}

void Mesh::start_send(Throttle::Send send) {
  MPI_Request request = MPI_REQUEST_NULL;
  auto failure =
      deaths_.send(send.bytes.bytes(), send.process, send.tag, send.synchronous, request);
  if (failure) {
    link_errors_.emplace_back(send.process, std::move(*failure));
    return;
  }
  sends_.push_back(request);
  sent_.emplace_back(send.process, std::move(send.bytes));
}

bool Mesh::release_sends() {
  bool any = false;
  while (auto turn = throttle_->release()) {
    take_turn(std::move(*turn));
    any = true;
  }
  if (any) ring();
  return any;
}

void Mesh::announce(int process) {
  const auto peer = bells_.find(process);
  if (peer == bells_.end()) return;
  Doorbell* bell = peer->second.bell.get();
  bell->counter(peer->second.counter).fetch_add(1);
  if (to_ring_.empty() || to_ring_.back() != bell) to_ring_.push_back(bell);
}

void Mesh::ring() {
  for (Doorbell* bell : to_ring_) bell->ring();
  to_ring_.clear();
}

bool Mesh::poll(Listener& listener) {
  if (closed()) return false;
  const auto lock = ulfm::lock_progress();
  bool moved = match_heads();
  // The listener may forget a process, so the list is not walked in place.
  for (std::size_t count = receiving_.size(); count > 0; --count) {
    const int process = receiving_.front();
    receiving_.erase(receiving_.begin());
    const auto source = sources_.find(process);
    if (source == sources_.end()) continue;
    moved |= test_arrivals(process, source->second, listener);
  }
  // Frames that have come want an answer first; a few finished sends can wait for a lull.
  if (!moved || sends_.size() > untested_sends) moved |= test_sends();
  if (throttle_) moved |= release_sends();
  for (const auto& [process, why] : std::exchange(link_errors_, {})) {
    const bool is_news = !forgotten_.contains(process);
    forget(process);
    if (phase_ == Phase::open && is_news) listener.on_link_error(process, why);
    moved = true;
  }
  if (phase_ == Phase::open && unallocated_bytes_ > 0) {
    throw std::runtime_error("it has no memory for a message of " +
                             std::to_string(unallocated_bytes_) + " bytes");
  }
  return advance_closing() || moved;
}

bool Mesh::test_sends() {
  if (sends_.empty()) return false;
  for (const int process : deaths_.beyond_testing()) {
    if (std::ranges::count(sent_, process, &std::pair<int, wire::Slice>::first) == 0) continue;
    link_errors_.emplace_back(process, "it has died");  // and poll() then forgets its sends
    return true;
  }
  done_indices_.resize(sends_.size());
  done_statuses_.resize(sends_.size());
  int count = 0;
  const int code = MPI_Testsome(static_cast<int>(sends_.size()), sends_.data(), &count,
                                done_indices_.data(), done_statuses_.data());
  int error_class = MPI_SUCCESS;
  if (code != MPI_SUCCESS) MPI_Error_class(code, &error_class);
  if (error_class != MPI_ERR_IN_STATUS && !ulfm::is_death(code)) check(code, "MPI_Testsome");
  if (count <= 0) return false;

  for (int i = 0; i < count; ++i) {
    sends_[done_indices_[i]] = MPI_REQUEST_NULL;
    if (code != MPI_SUCCESS && done_statuses_[i].MPI_ERROR != MPI_SUCCESS) {
      auto& [process, bytes] = sent_[done_indices_[i]];
      link_errors_.emplace_back(process, error_text(done_statuses_[i].MPI_ERROR));
      keep_for_ever(std::move(bytes));  // Open MPI fails a request, and may still work on it
    }
  }
  drop_ended_sends();
  return true;
}

void Mesh::drop_ended_sends() {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < sends_.size(); ++i) {
    if (sends_[i] == MPI_REQUEST_NULL) continue;
    sends_[kept] = sends_[i];
    std::swap(sent_[kept++], sent_[i]);
  }
  sends_.resize(kept);
  sent_.resize(kept);
}

// A matched probe gives each head a request of its own and a buffer that fits. So a sender that
// dies in the middle of a frame stalls only its own link.
bool Mesh::match_heads() {
  int heads = 0;
  for (; heads < heads_per_poll && (!all_announce_ || expects_frames()); ++heads) {
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    // The first probe may only move a message to where the second one finds it.
    for (int probes = 0; probes < 2 && found == 0; ++probes) {
      deaths_.check_probe(
          MPI_Improbe(MPI_ANY_SOURCE, head_tag, comm_.get(), &found, &message, &status));
    }
    if (found == 0) break;

    const int process = status.MPI_SOURCE;
    if (announces_[process]) ++announced_received_;
    if (forgotten_.contains(process)) continue;
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    const wire::Block block(size);
    Arrival arrival{{block.slice(0, size)}};
    arrival.canary = guard(block.data(), size);
    const int code = MPI_Imrecv(block.data(), size, MPI_BYTE, &message, &arrival.request);
    if (code != MPI_SUCCESS) {
      link_errors_.emplace_back(process, error_text(code));
      break;
    }
    Source& source = sources_[process];
    if (source.arrivals.empty()) receiving_.push_back(process);
    source.arrivals.push_back(std::move(arrival));
  }
  return heads > 0;
}

bool Mesh::test_arrivals(int process, Source& source, Listener& listener) {
  bool moved = false;
  // Bodies match their receives in order, so heads are read in order.
  for (Arrival& arrival : source.arrivals) {
    if (arrival.head_read) continue;
    if (!completed(process, arrival)) break;
    read_head(process, source, arrival);
    moved = true;
  }
  while (!source.arrivals.empty() && source.arrivals.front().head_read &&
         completed(process, source.arrivals.front())) {
    wire::Frame frame = std::move(source.arrivals.front().frame);
    source.arrivals.pop_front();
    moved = true;
    if (pairs_ && frame.head.empty()) hear_goodbye(process);
    if (phase_ == Phase::open && unallocated_bytes_ == 0 && begins_frame(frame.head))
      listener.on_frame(process, std::move(frame));
    if (forgotten_.contains(process)) return true;
  }
  if (!source.arrivals.empty()) receiving_.push_back(process);
  return moved;
}

Canary Mesh::guard(std::byte* buffer, std::size_t size) {
  return canary_words_ ? Canary({buffer, size}, (*canary_words_)()) : Canary();
}

void Mesh::fail(int process, Arrival& arrival, std::string why) {
  arrival.failed = true;
  link_errors_.emplace_back(process, std::move(why));
}

// A failed send to the process does not count here: its last words may say why it has gone.
bool Mesh::completed(int process, Arrival& arrival) {
  if (arrival.failed) return false;
  if (arrival.request == MPI_REQUEST_NULL) return true;
  int done = 0;
  const int code = MPI_Test(&arrival.request, &done, MPI_STATUS_IGNORE);
  if (code != MPI_SUCCESS) {
    fail(process, arrival, error_text(code));
  } else if (done != 0 && arrival.canary.survived()) {
    fail(process, arrival, "a receive from it ended without its data");
  }
  return done != 0 && !arrival.failed;
}

void Mesh::read_head(int process, Source& source, Arrival& arrival) {
  arrival.head_read = true;
  if (!begins_frame(arrival.frame.head) || !wire::has_body(arrival.frame.head)) return;

  const wire::FrameReader checked(arrival.frame.head);
  const wire::BodyLabel label = wire::label_of(arrival.frame.head);
  wire::Block& whole = source.transfers[label.transfer];
  try {
    if (label.offset == 0) whole = wire::Block(label.total);
  } catch (const std::bad_alloc&) {
    unallocated_bytes_ = label.total;
  }
  const bool fits = whole.capacity() >= label.total;
  if (!fits && unallocated_bytes_ == 0) throw wire::Malformed("a body belongs to no transfer");
  // A body that has no place is received all the same, or its sender could never close.
  const wire::Block block = fits ? whole : wire::Block(label.size);
  const std::size_t offset = fits ? label.offset : 0;
  arrival.frame.body = block.slice(offset, label.size);
  arrival.canary = guard(block.data() + offset, label.size);
  const int code = MPI_Irecv(block.data() + offset, static_cast<int>(label.size), MPI_BYTE, process,
                             body_tag, comm_.get(), &arrival.request);
  if (code != MPI_SUCCESS) fail(process, arrival, error_text(code));
  if (label.is_last()) source.transfers.erase(label.transfer);
}

Need Mesh::need() const {
  if (closed()) return Need::nothing;
  if (!all_sent() || !receiving_.empty() || !link_errors_.empty() || expects_frames()) {
    return Need::attention;
  }
  if (phase_ != Phase::open) return Need::polling;
  if (all_announce_) return Need::nothing;
  return neighbours_announce_ && !pairs_ && waker_.is_reached() ? Need::listening : Need::polling;
}

void Mesh::forget(int process) {
  forgotten_.insert(process);
  if (pairs_) pairs_->unheard.erase(process);
  if (throttle_) throttle_->forget(process);
  // It may have died between a send and its announcement, so the count no longer proves anything.
  all_announce_ = false;
  if (announces_[process]) neighbours_announce_ = false;
  for (std::size_t i = 0; i < sends_.size(); ++i) {
    if (sent_[i].first != process) continue;
    keep_for_ever(std::move(sent_[i].second));
    sends_[i] = MPI_REQUEST_NULL;
  }
  drop_ended_sends();
  if (auto source = sources_.extract(process)) {
    for (Arrival& arrival : source.mapped().arrivals) {
      if (arrival.request == MPI_REQUEST_NULL && !arrival.failed) continue;
      keep_for_ever(std::move(arrival.head_read ? arrival.frame.body : arrival.frame.head));
    }
  }
}

// The non-blocking consensus of Hoefler, Siebert and Lumsdaine: an empty synchronous head follows
// the last frame on each link, and a process enters the barrier once all of its own are matched.
void Mesh::close() {
  phase_ = Phase::saying_goodbye;
  for (int process = 0; process < comm_.size(); ++process) {
    if (pairs_) say_goodbye(process);
    if (pairs_ || !written_[process] || forgotten_.contains(process)) continue;
    waker_.wake(process);
    post_send(process, {}, head_tag, true);
    announce(process);
  }
  ring();
}

void Mesh::close_in_pairs_with(const std::vector<int>& partners) {
  const std::set<int> all(partners.begin(), partners.end());
  pairs_ = {all, all};
  // The MPI_Finalize of one that has left may need this process's MPI to run, unannounced.
  all_announce_ = false;
}

void Mesh::say_goodbye(int process) {
  if (pairs_->unsaid.erase(process) == 0 || forgotten_.contains(process)) return;
  announce(process);  // first, because the reader may give its counter up once it has the goodbye
  post_send(process, {}, head_tag, false);
}

void Mesh::hear_goodbye(int process) {
  pairs_->unheard.erase(process);
  pairs_->any_heard = true;
  say_goodbye(process);
}

void Mesh::abandon(Clock::time_point deadline) {
  phase_ = Phase::abandoning;
  deadline_ = deadline;
  ring();
}

bool Mesh::advance_closing() {
  const Phase before = phase_;
  if (phase_ == Phase::abandoning && (all_sent() || Clock::now() >= deadline_)) {
    phase_ = Phase::closed;
  }
  if (phase_ == Phase::saying_goodbye && is_deserted()) {
    orderly_ = true;
    phase_ = Phase::closed;
  }
  if (phase_ == Phase::saying_goodbye && !pairs_ && all_sent()) {
    takes_rolls_ = false;
    *has_strays_.data() = std::byte{unfinished_rolls_ > 0};
    check(MPI_Iallreduce(MPI_IN_PLACE, has_strays_.data(), 1, MPI_BYTE, MPI_BOR, comm_.get(),
                         &barrier_),
          "MPI_Iallreduce");
    phase_ = Phase::in_barrier;
  }
  if (phase_ == Phase::in_barrier) {
    int done = 0;
    check(MPI_Test(&barrier_, &done, MPI_STATUS_IGNORE), "MPI_Test");
    orderly_ = done != 0 && receiving_.empty();
    if (orderly_) phase_ = Phase::closed;
    if (orderly_ && *has_strays_.data() != std::byte{0}) ++unfinished_rolls_;
  }
  return phase_ != before;
}

}  // namespace skipring::transport
