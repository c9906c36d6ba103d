#include "engine.hpp"

#include <skipring/error.hpp>

#include <cstring>
#include <limits>
#include <string>
#include <utility>

namespace skipring::rlo {
namespace {

std::pair<PBufHead, Bytes> unpack(const Proposal& proposal) {
  const Bytes bytes = proposal.bytes();
  if (bytes.size() < sizeof(PBufHead) || PBufHead::read(bytes.data()).total_bytes != bytes.size()) {
    throw Error(Errc::mismatch, "a proposal came from a rank that does not run an RLO engine");
  }
  return {PBufHead::read(bytes.data()), bytes.subspan(sizeof(PBufHead))};
}

}  // namespace

Buffer::Buffer(Bytes bytes, std::size_t frame_bytes)
    : RLO_msg{}, storage_(bytes.size() + 1), frame_bytes_(frame_bytes) {
  data_buf = storage_.data();
  msg_usr = {RLO_BCAST, -1, -1, data_buf, bytes.size() - frame_bytes, 0};
  if (!bytes.empty()) std::memcpy(data_buf, bytes.data(), bytes.size());
}

Bytes Buffer::content() const {
  return std::as_bytes(std::span(storage_)).first(storage_.size() - 1).subspan(frame_bytes_);
}

Engine::Engine(MPI_Comm comm, std::size_t max_size, Callbacks callbacks, Mode mode)
    : max_size_(max_size == 0 ? RLO_MSG_SIZE_MAX : max_size),
      callbacks_(callbacks),
      mode_(mode),
      service_(comm, options()) {}

Options Engine::options() {
  Options options{
      .on_decision = [this](const Decision& decision) { learn(decision); },
      .callback_threads = 0,
      // RLO has no flow control: its programs may all send any amount before one of them reads.
      .inbox_limit_bytes = std::numeric_limits<std::size_t>::max() / 4,
  };
  if (callbacks_.judge != nullptr) {
    options.judge = [this](const Proposal& proposal) {
      const Buffer shown(unpack(proposal).second);
      return callbacks_.judge(shown.data_buf, callbacks_.context) == 1;
    };
  }
  return options;
}

void Engine::learn(const Decision& decision) {
  if (decision.origin() == Service::current().rank()) return;
  if (mode_.approved_only && !decision.approved()) return;
  const auto [head, data] = unpack(decision);
  const RLO_Vote vote = decision.approved() ? 1 : 0;
  auto message = mode_.framed ? std::make_unique<Buffer>(
                                    framed(serialize(head.id, vote, head.time_stamp, data)),
                                    sizeof(std::size_t) + sizeof head)
                              : std::make_unique<Buffer>(data);
  message->msg_usr = {RLO_IAR_DECISION,  head.id,     vote,
                      message->data_buf, data.size(), head.time_stamp};
  if (decision.approved() && callbacks_.action != nullptr) {
    callbacks_.action(message->data_buf, callbacks_.context);
  }
  ready_.push_back(std::move(message));
}

bool Engine::progress() {
  const bool ran = service_.run_callbacks() > 0;
  return (mode_.paced && admit_broadcast()) || ran;
}

Bytes Engine::checked(const void* data, std::size_t size) const {
  if (size > max_size_) {
    throw Error(Errc::too_large, std::to_string(size) + " bytes are more than the engine's " +
                                     std::to_string(max_size_) +
                                     "; give RLO_progress_engine_new a larger max_size");
  }
  return bytes_at(data, size);
}

std::unique_ptr<Buffer> Engine::as_broadcast(Bytes data) const {
  return mode_.framed ? std::make_unique<Buffer>(framed(data), sizeof(std::size_t))
                      : std::make_unique<Buffer>(data);
}

std::unique_ptr<Buffer> Engine::new_message(const void* data, std::size_t size) const {
  return as_broadcast(checked(data, size));
}

std::unique_ptr<Buffer> Engine::blank_message() const {
  return as_broadcast(std::vector<std::byte>(max_size_));
}

void Engine::broadcast(const Buffer& message) {
  flush_.reset();
  service_.broadcast(message.content());
}

bool Engine::broadcasts_arrived() {
  if (!flush_) flush_ = service_.flush();
  if (!flush_->ready()) return false;
  flush_->get();
  return true;
}

void Engine::propose(const void* data, std::size_t size, RLO_ID id) {
  state_ = RLO_FAILED;
  approved_ = false;
  proposal_ = service_.submit_proposal(serialize(id, 1, RLO_get_time_usec(), checked(data, size)));
  state_ = RLO_IN_PROGRESS;
}

RLO_Req_stat Engine::proposal_state() {
  if (state_ == RLO_IN_PROGRESS && proposal_.ready()) {
    state_ = RLO_FAILED;  // if get() throws
    const Outcome outcome = proposal_.get().outcome();
    approved_ = outcome == Outcome::approved;
    if (approved_ || (outcome == Outcome::rejected && !mode_.approved_only)) state_ = RLO_COMPLETED;
  }
  return state_;
}

RLO_Vote Engine::proposal_vote() {
  const RLO_Req_stat state = proposal_state();
  if (state == RLO_IN_PROGRESS || state == RLO_INVALID) return -1;
  return approved_ ? 1 : 0;
}

bool Engine::admit_broadcast() {
  const auto message = service_.inbox().try_pop();
  if (message) ready_.push_back(as_broadcast(message->bytes()));
  return message.has_value();
}

std::unique_ptr<Buffer> Engine::pick_up() {
  if (ready_.empty() && (mode_.paced || !admit_broadcast())) return nullptr;
  auto next = std::move(ready_.front());
  ready_.pop_front();
  return next;
}

std::size_t Engine::drop_unread() {
  std::size_t count = std::exchange(ready_, {}).size();
  while (service_.inbox().try_pop()) ++count;
  return count;
}

}  // namespace skipring::rlo
