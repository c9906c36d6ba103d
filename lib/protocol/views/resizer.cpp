#include "protocol/views/resizer.hpp"

namespace skipring::protocol {
namespace {

bool ends_a_resize(const Settlement& settlement) {
  return settlement.kind == Settlement::Kind::resize ||
         settlement.kind == Settlement::Kind::failed_resize;
}

}  // namespace

Resizer::Resizer(Context& context, Member& member)
    : context_(context),
      member_(member),
      drain_(context, member.sender, WaveKind::drain, true),
      pause_(context, member.sender, WaveKind::pause, true) {}

void Resizer::request(std::uint64_t token, int size, Generation cause) {
  const Generation generation = context_.workload.generation_of(cause);
  context_.workload.begin(generation);
  own_.emplace_back(ResizeRequest{size, context_.links.process(), token}, generation);
  if (own_.size() == 1) submit_first();
}

void Resizer::submit_first() {
  const auto& [request, generation] = own_.front();
  member_.voting.propose({.kind = ProposalKind::resize, .payload = wire::encode(request)},
                         generation);
}

void Resizer::on_decided(const ProposalState& proposal) {
  const auto request = wire::decode<ResizeRequest>(proposal.shared_payload());
  const bool is_own = request.process == context_.links.process();
  if (request.size < 1 || (is_own && (own_.empty() || own_.front().first.token != request.token))) {
    throw wire::Malformed("a request to resize is impossible");
  }
  if (proposal.is_approved()) {
    queue_.push_back(request);
    if (queue_.size() == 1) review();
    if (is_own) {
      context_.workload.end(own_.front().second);
      own_.pop_front();
    }
  }
  if (is_own && !own_.empty()) submit_first();
}

// Ends the requests that need no new roster, and holds proposals while another one waits.
void Resizer::review() {
  while (!queue_.empty()) {
    plan_ = plan_resize(*layout_, view_epoch_, queue_.front().size, context_.config.can_spawn);
    if (plan_.changes) break;
    end_first(plan_.refusal);
  }
  const bool active = !queue_.empty();
  if (std::exchange(active_, active) == active) return;
  if (active) context_.workload.begin(0);
  member_.voting.set_held(active);
  if (!active) context_.workload.end(0);
}

bool Resizer::is_stranded() const {
  const Links& links = context_.links;
  return leaves_for_ && links.rank() >= 0 && links.layout().members().front() >= *leaves_for_;
}

void Resizer::end_first(const std::optional<Error>& error) {
  const ResizeRequest request = queue_.front();
  queue_.pop_front();
  if (request.process == context_.links.process())
    context_.hosts.views.resize_ended(request.token, error);
}

void Resizer::advance() {
  if (!active_) return;
  if (stage_ == Stage::draining) {
    if (drain_.rounds_ended() == 0 && member_.voting.drained() &&
        member_.features.ready_for_resize(plan_.next)) {
      drain_.offer({0, 0});
    }
    if (drain_.rounds_ended() == 0 || member_.voting.table().size() > 0) return;
    stage_ = Stage::clearing;
  }
  if (stage_ == Stage::clearing) {
    if (member_.handlers.running() || member_.features.runs_handler()) return;
    stage_ = Stage::preparing;
    ++preparations_;
    const int size = queue_.front().size;
    leaves_for_ = context_.links.rank() >= size ? std::optional(size) : std::nullopt;
    context_.hosts.views.prepare_resize(plan_.next);
  }
  if (stage_ == Stage::preparing && preparations_ == 0) {
    stage_ = Stage::pausing;
    member_.features.before_resize(plan_.next);
    member_.sender.pause();
  }
  if (stage_ == Stage::pausing && pause_.rounds_ended() == 0) pause_.offer({0, 0});
}

void Resizer::prepared() { --preparations_; }

std::optional<std::pair<int, ResizePlan>> Resizer::take_ready() {
  if (stage_ != Stage::pausing || pause_.rounds_ended() == 0) return std::nullopt;
  stage_ = Stage::ready;
  return std::pair(queue_.front().size, plan_);
}

void Resizer::restart() {
  stage_ = Stage::draining;
  drain_.restart(0);
  pause_.restart(0);
}

void Resizer::pass(const Settlement& settlement, std::shared_ptr<const Layout> layout) {
  layout_ = std::move(layout);
  view_epoch_ = settlement.view_epoch;
  if (!std::exchange(loaded_, false) && ends_a_resize(settlement)) {
    if (queue_.empty()) throw wire::Malformed("a resize was settled that nobody asked for");
    const bool failed = settlement.kind == Settlement::Kind::failed_resize;
    end_first(failed ? std::optional(Error(Errc::mpi_failure, settlement.failure)) : std::nullopt);
  }
  if (layout_->rank_of(context_.links.process()) >= 0) review();
}

std::vector<ResizeRequest> Resizer::queue_after(const Settlement& settlement) const {
  const bool skips = ends_a_resize(settlement) && !queue_.empty();
  return {std::next(queue_.begin(), skips ? 1 : 0), queue_.end()};
}

void Resizer::load(const std::vector<ResizeRequest>& queue) {
  queue_.assign(queue.begin(), queue.end());
  loaded_ = true;
}

std::optional<Subject> Resizer::awaited() const {
  if (!active_ || queue_.front().process != context_.links.process()) return std::nullopt;
  return Subject{.kind = Subject::Kind::wave,
                 .wave = drain_.rounds_ended() == 0 ? WaveKind::drain : WaveKind::pause};
}

Lead Resizer::follow(WaveKind kind) const {
  const ProposalTable& table = member_.voting.table();
  const bool lags =
      kind == WaveKind::drain ? !active_ || !member_.voting.drained() : stage_ == Stage::draining;
  if (const auto open = table.oldest(everyone); lags && open) return table.refer_to(*open);
  if (stage_ == Stage::clearing) return {context_.name() + "'s on_message has not returned"};
  if (stage_ == Stage::preparing) return {context_.name() + "'s hand_over has not returned"};
  return (kind == WaveKind::drain ? drain_ : pause_).follow();
}

}  // namespace skipring::protocol
