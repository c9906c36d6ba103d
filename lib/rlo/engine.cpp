#include "engine.hpp"

#include <skipring/error.hpp>

#include <cstring>
#include <limits>
#include <string>

namespace skipring::rlo {
namespace {

// A proposal travels as the id that its proposer chose, then the data.
std::vector<std::byte> pack(RLO_ID id, std::span<const std::byte> data) {
  std::vector<std::byte> bytes(sizeof id + data.size());
  std::memcpy(bytes.data(), &id, sizeof id);
  std::ranges::copy(data, bytes.begin() + sizeof id);
  return bytes;
}

std::unique_ptr<Delivery> unpack(const Proposal& proposal, RLO_COMM_TAGS kind, RLO_Vote vote) {
  RLO_ID id = 0;
  if (proposal.bytes().size() < sizeof id) {
    throw Error(Errc::mismatch, "a proposal came from a rank that does not run an RLO engine");
  }
  std::memcpy(&id, proposal.bytes().data(), sizeof id);
  return std::make_unique<Delivery>(kind, id, vote, proposal.bytes().subspan(sizeof id));
}

}  // namespace

Delivery::Delivery(RLO_COMM_TAGS kind, RLO_ID id, RLO_Vote result, std::span<const std::byte> bytes)
    : RLO_user_msg{kind, id, result, nullptr, bytes.size()}, storage_(bytes.size() + 1) {
  data = storage_.data();
  if (!bytes.empty()) std::memcpy(data, bytes.data(), bytes.size());
}

Engine::Engine(MPI_Comm comm, std::size_t max_size, Callbacks callbacks)
    : max_size_(max_size == 0 ? RLO_MSG_SIZE_MAX : max_size),
      callbacks_(callbacks),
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
      const auto shown = unpack(proposal, RLO_IAR_PROPOSAL, -1);
      return callbacks_.judge(shown->data, callbacks_.context) == 1;
    };
  }
  return options;
}

void Engine::learn(const Decision& decision) {
  if (decision.origin() == Service::current().rank()) return;
  auto delivery = unpack(decision, RLO_IAR_DECISION, decision.approved() ? 1 : 0);
  if (decision.approved() && callbacks_.action != nullptr) {
    callbacks_.action(delivery->data, callbacks_.context);
  }
  decisions_.push_back(std::move(delivery));
}

std::span<const std::byte> Engine::checked(const void* data, std::size_t size) const {
  if (size > max_size_) {
    throw Error(Errc::too_large, std::to_string(size) + " bytes are more than the engine's " +
                                     std::to_string(max_size_) +
                                     "; give RLO_progress_engine_new a larger max_size");
  }
  if (data == nullptr && size != 0) {
    throw Error(Errc::invalid_argument, "data is NULL, but its size is " + std::to_string(size));
  }
  return {static_cast<const std::byte*>(data), size};
}

void Engine::propose(const void* data, std::size_t size, RLO_ID id) {
  state_ = RLO_FAILED;
  approved_ = false;
  proposal_ = service_.submit_proposal(pack(id, checked(data, size)));
  state_ = RLO_IN_PROGRESS;
}

RLO_Req_stat Engine::proposal_state() {
  if (state_ == RLO_IN_PROGRESS && proposal_.ready()) {
    state_ = RLO_FAILED;  // if get() throws
    const Outcome outcome = proposal_.get().outcome();
    approved_ = outcome == Outcome::approved;
    if (approved_ || outcome == Outcome::rejected) state_ = RLO_COMPLETED;
  }
  return state_;
}

RLO_Vote Engine::proposal_vote() {
  const RLO_Req_stat state = proposal_state();
  if (state == RLO_IN_PROGRESS || state == RLO_INVALID) return -1;
  return approved_ ? 1 : 0;
}

std::unique_ptr<Delivery> Engine::pick_up() {
  if (!decisions_.empty()) {
    auto next = std::move(decisions_.front());
    decisions_.pop_front();
    return next;
  }
  const auto message = service_.inbox().try_pop();
  return message ? std::make_unique<Delivery>(RLO_BCAST, -1, -1, message->bytes()) : nullptr;
}

}  // namespace skipring::rlo
