#include "player.hpp"

#include <skipring/collectives.hpp>

#include <algorithm>

namespace skipring::sim::collectives {
namespace {

using proto::Verb;

wire::Bytes bytes_of(const Values& values) { return std::as_bytes(std::span(values)); }

bool holds(const std::vector<wire::Slice>& pieces, const Values& values) {
  std::vector<std::byte> joined;
  for (const wire::Slice& piece : pieces) {
    joined.insert(joined.end(), piece.bytes().begin(), piece.bytes().end());
  }
  return std::ranges::equal(joined, bytes_of(values));
}

}  // namespace

Player::Player(const Script& script, std::unique_ptr<proto::Participant> participant, int rank,
               bool founder, Totals& totals)
    : script_(script),
      rank_(rank),
      founder_(founder),
      totals_(totals),
      participant_(std::move(participant)) {
  participant_->set_retention(script.retention);
}

void Player::expect(bool condition, const std::string& what) const {
  if (condition) return;
  throw Violation("rank " + std::to_string(rank_) + ", line " + std::to_string(line_) + ": " +
                  what);
}

bool Player::step(std::size_t met, bool resized) {
  if (finished_) return false;
  if (!in_call_) {
    if (line_ > met && script_.lines[line_ - 1].then_meets) return false;
    if (line_ + (script_.quitter == rank_ ? 1 : 0) >= script_.lines.size()) {
      finish();
    } else {
      begin(script_.lines[line_]);
    }
  } else if (const std::optional<proto::Answer> answer = participant_->take_answer()) {
    in_call_ = false;
    preparing_for_.reset();
    check(script_.lines[line_], *answer, resized);
    ++line_;
  } else if (preparing_for_) {
    // A step of its own, so that views can arrive while `prepare` runs.
    participant_->prepared(*std::exchange(preparing_for_, std::nullopt));
  } else if (participant_->wants_prepare()) {
    preparing_for_ = participant_->view_size();
    std::ranges::copy(share_of(line_, data_.size(), rank_, *preparing_for_), data_.begin());
    expect(++prepares_ == 1 || resized, "prepare ran twice without a resize");
  } else {
    return false;
  }
  return true;
}

void Player::finish() {
  finished_ = true;
  participant_->enter_shutdown();
}

void Player::begin(const Line& line) {
  const bool deviates = line.differs && rank_ == 1;
  proto::Call call{.signature = {deviates ? Verb::allreduce : line.verb}};
  data_.clear();
  if (call.signature.verb == Verb::allreduce) {
    const Reduction sum = detail::reduction_of(detail::Number::u64, Op::sum);
    data_.resize(deviates ? (line.values + 20) % 40 : line.values);
    call.signature = {Verb::allreduce, 0, sum.tag, bytes_of(data_).size(), sum.value_bytes};
    call.combine = sum.combine;
    call.needs_prepare = true;
  } else if (line.verb == Verb::broadcast) {
    call.signature.argument = line.root;
    if (rank_ == line.root) data_ = result_of(line_, line.values);
  } else if (line.verb == Verb::lazy_checkpoint) {
    model_ = global_of(line.version);
    call.serialize = [this] {
      expect(in_call_ || finished_, "the lazy function ran outside a call");
      ++totals_["lazy models serialized"];
      return std::vector(bytes_of(model_).begin(), bytes_of(model_).end());
    };
  } else if (line.verb != Verb::load) {
    model_ = global_of(line.version);
    call.global = wire::copy_of(bytes_of(model_));
    if (line.verb == Verb::local_checkpoint) {
      call.signature.argument = script_.local_copies;
      data_ = local_of(line.version, rank_);
    }
  }
  call.input = bytes_of(data_);
  prepares_ = 0;
  in_call_ = true;
  participant_->begin(std::move(call));
}

void Player::check(const Line& line, const proto::Answer& answer, bool resized) {
  const bool must_differ = line.differs || (script_.quitter && &line == &script_.lines.back());
  if (answer.fault) {
    if (must_differ && answer.fault->code == Errc::mismatch) return;
    fault_ = answer.fault;
    return finish();
  }
  expect(!must_differ, "calls that differ returned a result");
  if (line.verb == Verb::load) return check_load(answer, resized);
  expect(participant_->version() == line.version, "the version is wrong");
  if (line.verb == Verb::allreduce || line.verb == Verb::broadcast) {
    expect(holds(answer.pieces, result_of(line_, line.values)), "the result is wrong");
  }
  if (line.verb == Verb::allreduce && prepares_ == 0) {
    expect(!founder_, "a survivor replayed a call");
    ++totals_["allreduces replayed"];
  }
  if (loaded_ && proto::Signature{line.verb}.is_checkpoint()) {
    const auto load = std::ranges::find(script_.lines, Verb::load, &Line::verb);
    expect(std::cmp_less_equal(participant_->results_kept(), load - script_.lines.begin() + 1),
           "a checkpoint did not free the results before it");
  }
}

void Player::check_load(const proto::Answer& answer, bool resized) {
  const std::uint64_t version = participant_->version();
  const auto& lines = script_.lines;
  const auto made = std::ranges::find(lines, version, &Line::version);
  expect(made != lines.end() && version >= lines[line_].version, "the version is wrong");
  if (version > lines[line_].version) {
    expect(!founder_ && !loaded_, "the program skipped ahead without having joined");
    line_ = static_cast<std::size_t>(made - lines.begin());
  }
  loaded_ = true;
  model_ = global_of(version);
  expect(holds({answer.global}, model_), "the global part is wrong");
  const bool has_local = version > 0 && made->verb == Verb::local_checkpoint;
  expect(holds({answer.local}, has_local ? local_of(version, rank_) : Values()) ||
             (resized && !founder_ && answer.local.empty()),
         "the local part is wrong");
}

}  // namespace skipring::sim::collectives
