#include "features/collectives/attempt.hpp"

#include <algorithm>

namespace skipring::features::collectives {
namespace {

std::uint64_t divide_up(std::uint64_t count, std::uint64_t divisor) {
  return (count + divisor - 1) / divisor;
}

/// A piece never cuts a value in two. A broadcast has no values, and may be cut anywhere.
std::uint64_t smallest_part(const Signature& signature) {
  return std::max<std::uint64_t>(signature.value_bytes, 1);
}

}  // namespace

Attempt::Attempt(const Place& place, Position position, const Call& call,
                 std::map<int, Slice>* locals)
    : place_(place),
      position_(position),
      call_(call),
      locals_(locals),
      children_(topology::heap_branch(place.size, place.shape.fan_out, place.rank).children) {
  const Verb verb = call.signature.verb;
  if (verb == Verb::allreduce && is_large(call.input.size())) start_ring();
  if (verb == Verb::broadcast && is_large(call.input.size())) start_chain();
  if (verb == Verb::local_checkpoint) start_copies();
  if (verb == Verb::shutdown) nudge();
  if (children_.empty()) report_up();
}

Head Attempt::head(Kind kind, std::uint64_t index, int origin) const {
  return {kind, place_.epoch, position_, call_.signature, index, origin};
}

bool Attempt::is_large(std::size_t bytes) const {
  return place_.size > 1 && bytes >= place_.shape.ring_min_bytes &&
         bytes / static_cast<std::size_t>(place_.size) >= place_.shape.ring_min_bytes_per_rank;
}

// Piece i starts at rank i mod size, gathers each rank's values on one turn of the ring, and is
// handed out on a second. The order of its terms depends on nothing but the number of ranks.
void Attempt::start_ring() {
  const auto size = static_cast<std::uint64_t>(place_.size);
  pieces_made_ = size * divide_up(call_.input.size(), size * full_bytes());
  for (auto index = static_cast<std::uint64_t>(place_.rank); index < pieces_made_; index += size) {
    place_.send(next(), make_message(head(Kind::partial, index, place_.rank), own_piece(index)));
  }
}

void Attempt::start_chain() {
  pieces_made_ = divide_up(call_.input.size(), full_bytes());
  for (std::uint64_t index = 0; index < pieces_made_; ++index) {
    const Head piece = head(Kind::piece, index, place_.rank);
    keep_piece(piece, make_message(piece, own_piece(index)));
  }
}

void Attempt::start_copies() {
  const topology::Placement& placement = place_.layout->placement();
  const int copies = call_.signature.argument;
  const Slice message = make_message(head(Kind::copy), call_.input);
  (*locals_)[place_.rank] = body_of(message);
  for (const int keeper : placement.keepers(place_.rank, copies)) place_.send(keeper, message);
  if (copies > 0 && place_.size > 1) wards_ = placement.wards(place_.rank, copies).size();
}

// Pieces are full, so that they waste none of their buffers. Only those of the last turn, one for
// each rank that starts any, share what is left.
wire::Bytes Attempt::own_piece(std::uint64_t index) const {
  const std::uint64_t value_bytes = smallest_part(call_.signature);
  const std::uint64_t starters = call_.signature.verb == Verb::allreduce ? place_.size : 1;
  const std::uint64_t full_pieces = pieces_made_ - starters;
  if (index < full_pieces) return call_.input.subspan(index * full_bytes(), full_bytes());

  const wire::Bytes rest = call_.input.subspan(full_pieces * full_bytes());
  const std::uint64_t each = rest.size() / value_bytes / starters;
  const std::uint64_t longer = rest.size() / value_bytes % starters;
  const std::uint64_t nth = index - full_pieces;
  return rest.subspan((nth * each + std::min(nth, longer)) * value_bytes,
                      (each + (nth < longer ? 1 : 0)) * value_bytes);
}

std::uint64_t Attempt::full_bytes() const {
  const std::uint64_t value_bytes = smallest_part(call_.signature);
  return std::max<std::uint64_t>(place_.shape.piece_bytes / value_bytes, 1) * value_bytes;
}

void Attempt::on_message(const Message& message) {
  // Data of another call is ignored: the tree finds the difference, and tells everybody.
  const bool same_call = message.head.signature == call_.signature;
  switch (message.head.kind) {
    case Kind::up:
    case Kind::dissent:
      reports_.emplace(message.from, message);
      if (reports_.size() == children_.size()) report_up();
      break;
    case Kind::down:
    case Kind::refusal:
      take_verdict(message);
      break;
    case Kind::partial:
      if (same_call) reduce_piece(message);
      break;
    case Kind::piece:
      if (same_call) keep_piece(message.head, message.whole);
      break;
    case Kind::copy:
      if (!same_call) break;
      (*locals_)[message.from] = wire::compact(message.body);
      report_stored();
      break;
    case Kind::stored:
      ++children_stored_;
      report_stored();
      break;
    case Kind::commit:
      take_commit();
      break;
    default:
      break;
  }
}

void Attempt::reduce_piece(const Message& message) {
  const wire::Bytes own = own_piece(message.head.index);
  const bool finishes = next() == message.head.origin;
  const Head out = finishes ? head(Kind::piece, message.head.index, place_.rank) : message.head;
  wire::Writer writer = open_message(out, own.size());
  if (!own.empty()) {
    call_.combine(writer.extend(own.size()), message.body.bytes().data(), own.data(),
                  own.size() / call_.signature.value_bytes);
  }
  if (finishes) {
    keep_piece(out, writer.finish());
  } else {
    place_.send(next(), writer.finish());
  }
}

void Attempt::keep_piece(const Head& head, const Slice& message) {
  if (next() != head.origin) place_.send(next(), message);
  pieces_[head.index] = body_of(message);
}

void Attempt::report_up() {
  const bool is_top = place_.rank == 0;
  const auto pass_on = [&](Slice message) {
    if (is_top) {
      take_verdict(read_message(0, std::move(message)));
    } else {
      place_.send(parent(), std::move(message));
    }
  };

  const Verb verb = call_.signature.verb;
  const bool carries_data =
      pieces_made_ == 0 && (verb == Verb::allreduce || verb == Verb::broadcast);
  wire::Bytes data = carries_data ? call_.input : wire::Bytes();
  std::uint64_t pieces = pieces_made_;
  for (const auto& [child, report] : reports_) {
    if (report.head.kind == Kind::dissent || report.head.signature != call_.signature) {
      const std::string text = report.head.kind == Kind::dissent
                                   ? std::string(report.body.text())
                                   : "rank " + std::to_string(place_.rank) + " is in " +
                                         describe(call_.signature) + ", but rank " +
                                         std::to_string(child) + " is in " +
                                         describe(report.head.signature);
      pass_on(make_message(head(is_top ? Kind::refusal : Kind::dissent), wire::bytes_of(text)));
      return;
    }
    pieces = std::max(pieces, report.head.index);
    if (verb == Verb::broadcast && !report.body.empty()) data = report.body.bytes();
  }

  wire::Writer writer = open_message(head(is_top ? Kind::down : Kind::up, pieces), data.size());
  writer.put_raw(data);
  if (verb == Verb::allreduce && !data.empty()) {
    std::byte* const total = writer.data() + head_bytes;
    for (const auto& [child, report] : reports_) {
      call_.combine(total, total, report.body.bytes().data(),
                    data.size() / call_.signature.value_bytes);
    }
  }
  pass_on(writer.finish());
}

void Attempt::take_verdict(const Message& verdict) {
  for (const int child : children_) place_.send(child, verdict.whole);
  verdict_ = verdict;
  report_stored();
}

// A second round, because a rank that waited for its copies before the first would wait for ever
// beside a rank that is in another call.
void Attempt::report_stored() {
  if (!wards_ || !verdict_ || verdict_->head.kind != Kind::down) return;
  if (locals_->size() <= *wards_ || children_stored_ < children_.size()) return;
  if (place_.rank == 0) {
    take_commit();
  } else {
    place_.send(parent(), make_message(head(Kind::stored)));
  }
}

void Attempt::take_commit() {
  for (const int child : children_) place_.send(child, make_message(head(Kind::commit)));
  committed_ = true;
}

void Attempt::nudge() {
  if (std::exchange(nudged_, true)) return;
  for (const int child : children_) {
    if (!reports_.contains(child)) place_.send(child, make_message(head(Kind::nudge)));
  }
}

bool Attempt::done() const {
  if (!verdict_) return false;
  if (verdict_->head.kind == Kind::refusal) return true;
  return pieces_.size() == verdict_->head.index && (!wards_ || committed_);
}

Result Attempt::take_result() {
  Result result{call_.signature, place_.size, {}, {}};
  if (verdict_->head.kind == Kind::refusal) {
    result.mismatch = verdict_->body.text();
    return result;
  }
  if (!verdict_->body.empty()) result.pieces.push_back(wire::compact(verdict_->body));
  for (const auto& [index, piece] : pieces_) result.pieces.push_back(wire::compact(piece));
  return result;
}

std::string Attempt::waits_for() const {
  if (verdict_) return "data from rank " + std::to_string(next(place_.size - 1));
  for (const int child : children_) {
    if (!reports_.contains(child)) return "rank " + std::to_string(child) + " to make the call";
  }
  return "the other ranks to make the call, by way of rank " + std::to_string(parent());
}

}  // namespace skipring::features::collectives
