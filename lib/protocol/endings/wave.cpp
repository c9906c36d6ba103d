#include "protocol/endings/wave.hpp"

namespace skipring::protocol {
namespace {

void merge(WaveSummary& into, const WaveSummary& other) {
  into.active |= other.active;
  into.lowest_choice = std::min(into.lowest_choice, other.lowest_choice);
  into.highest_choice = std::max(into.highest_choice, other.highest_choice);
}

}  // namespace

Wave::Wave(Context& context, Sender& sender, WaveKind kind, bool once)
    : context_(context), sender_(sender), kind_(kind), once_(once) {}

void Wave::restart(std::uint64_t round) {
  round_ = round;
  Links& links = context_.links;
  tree_ = &links.tree(links.layout().members().front());
  begin_pass(0);
}

void Wave::begin_pass(std::uint64_t pass) {
  pass_ = pass;
  answered_ = false;
  replies_ = Awaited(tree_->children.size());
  summary_ = {};
  if (pass == 0) marked_activity_.reset();
}

void Wave::probe_children() {
  for (const int child : tree_->children) {
    context_.links.send(child, WaveProbe{kind_, round_, pass_});
  }
}

bool Wave::offer(const Answer& answer) {
  while (!answered_) {
    if (marked_activity_ != answer.activity) {
      marked_activity_ = answer.activity;
      mark_ = sender_.mark();
    }
    if (!sender_.delivered(mark_) || !replies_.complete()) return false;

    const bool moved = std::exchange(answered_activity_, answer.activity) != answer.activity;
    summary_.active |= !once_ && (pass_ == 0 || moved);
    if (answer.choice) merge(summary_, {false, *answer.choice, *answer.choice});
    answered_ = true;
    if (tree_->parent >= 0) {
      context_.links.send(tree_->parent, WaveReply{kind_, round_, summary_});
    } else if (summary_.lowest_choice > summary_.highest_choice) {
      return false;  // all ranks are shutting down, and none waits for this round
    } else if (summary_.active) {
      begin_pass(pass_ + 1);
      probe_children();
    } else {
      const bool mismatch = summary_.lowest_choice != summary_.highest_choice;
      return observe((rounds_ended() + 1) * 2 + (mismatch ? 1 : 0));
    }
  }
  return false;
}

bool Wave::observe(std::uint64_t round) {
  if (round / 2 <= rounds_ended()) return false;
  if (round / 2 > rounds_ended() + 1) throw wire::Malformed("a round has ended without this rank");
  round_ = round;
  begin_pass(0);
  probe_children();
  return true;
}

bool Wave::on_probe(const WaveProbe& probe) {
  if (probe.pass == 0) return observe(probe.round);
  // A segment may have brought the end of the round first.
  if (probe.round != round_) return false;
  begin_pass(probe.pass);
  probe_children();
  return false;
}

bool Wave::on_reply(int from, const WaveReply& reply) {
  const bool ended = observe(reply.round);
  replies_.answer(index_of_child(tree_->children, from));
  merge(summary_, reply.summary);
  return ended;
}

Lead Wave::follow() const {
  const Subject subject{.kind = Subject::Kind::wave, .wave = kind_};
  if (answered_) return {.next_process = tree_->parent, .subject = subject};
  if (!replies_.complete()) {
    return {.next_process = tree_->children[replies_.first_missing()], .subject = subject};
  }
  if (const auto stream = sender_.oldest_undelivered()) return sender_.follow(*stream);
  return {};
}

}  // namespace skipring::protocol
