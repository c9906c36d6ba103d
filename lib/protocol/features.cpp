#include "protocol/features.hpp"

namespace skipring::protocol {

class Features::Seat final : public Port {
 public:
  Seat(Context& context, Sender& sender, Feature& seated, int channel)
      : feature(seated), context_(context), sender_(sender), channel_(channel) {
    feature.attach(*this);
  }

  Feature& feature;
  bool has_begun = false;  ///< it has had a view

 private:
  void send(int rank, const Slice& message, Generation cause) override {
    sender_.append({rank, channel_}, message, context_.workload.note(cause));
  }
  void broadcast(const Slice& message, bool to_self, Generation cause) override {
    sender_.append({everyone, channel_, to_self}, message, context_.workload.note(cause));
  }
  Generation generation_of(Generation cause) const override {
    return context_.workload.generation_of(cause);
  }
  Generation begin_work(Generation cause) override {
    const Generation generation = generation_of(cause);
    context_.workload.begin(generation);
    return generation;
  }
  void end_work(Generation generation) override { context_.workload.end(generation); }
  int rank() const override { return context_.links.rank(); }
  Tree tree(int origin) override {
    const Layout& layout = context_.links.layout();
    Tree tree = context_.links.tree(origin);
    tree.parent = layout.rank_of(tree.parent);
    for (int& child : tree.children) child = layout.rank_of(child);
    return tree;
  }
  const Config& config() const override { return context_.config; }
  bool in_quiesce() const override { return context_.workload.quiesce_pending(); }
  std::optional<std::uint64_t> mark() override {
    return sender_.has_backlog() ? std::nullopt : std::optional(sender_.mark());
  }
  bool delivered(std::uint64_t mark) const override { return sender_.delivered(mark); }

  Context& context_;
  Sender& sender_;
  int channel_;
};

Features::Features(Context& context, Sender& sender, std::span<Feature* const> features)
    : context_(context) {
  for (int channel = first_feature_channel; Feature * feature : features) {
    seats_.push_back(std::make_unique<Seat>(context, sender, *feature, channel++));
  }
}

Features::~Features() = default;

void Features::enter(const ViewChange& change, bool has_state) {
  if (!has_state) {
    // The state to come covers the broadcasts of the view in which this rank has waited.
    std::erase_if(early_, [](const Delivery& delivery) { return delivery.broadcast; });
    awaited_ = change;
  }
  for (const auto& seat : seats_) {
    if (!has_state && seat->feature.has_state()) continue;
    seat->has_begun = true;
    seat->feature.on_view(change);
  }
}

std::vector<Slice> Features::save() const {
  std::vector<Slice> states;
  states.reserve(seats_.size());
  for (const auto& seat : seats_) states.push_back(seat->feature.save());
  return states;
}

void Features::load(const std::vector<Slice>& states) {
  if (states.size() != seats_.size()) throw wire::Malformed("a state is for other features");
  const ViewChange change = *std::exchange(awaited_, std::nullopt);
  for (auto state = states.begin(); const auto& seat : seats_) {
    const Slice& own = *state++;
    if (std::exchange(seat->has_begun, true)) continue;
    seat->feature.load(own);
    seat->feature.on_view(change);
  }
  for (Delivery& delivery : std::exchange(early_, {})) deliver(std::move(delivery));
}

void Features::deliver(Delivery delivery) {
  const auto index = static_cast<std::size_t>(delivery.channel - first_feature_channel);
  if (index >= seats_.size()) throw wire::Malformed("a message came on a channel not in use");
  if (seats_[index]->has_begun) {
    seats_[index]->feature.on_messages(delivery);
  } else {
    early_.push_back(std::move(delivery));
  }
}

void Features::on_ending(Ending ending) {
  for (const auto& seat : seats_) {
    if (seat->has_begun || ending == Ending::service) seat->feature.on_ending(ending);
  }
}

bool Features::ready_for_resize(const View& next) {
  bool ready = true;
  for (const auto& seat : seats_) ready &= seat->feature.ready_for_resize(next);
  return ready;
}

void Features::before_resize(const View& next) {
  for (const auto& seat : seats_) {
    if (seat->has_begun) seat->feature.before_resize(next);
  }
}

void Features::advance(Time now) {
  for (const auto& seat : seats_) {
    if (seat->has_begun) seat->feature.advance(now);
  }
}

Time Features::next_deadline() const {
  Time next = never;
  for (const auto& seat : seats_) {
    if (seat->has_begun) next = std::min(next, seat->feature.next_deadline());
  }
  return next;
}

std::vector<Watchdog::Wait> Features::waits() const {
  std::vector<Watchdog::Wait> waits;
  for (int channel = first_feature_channel; const auto& seat : seats_) {
    std::vector<Stall> stalls;
    if (seat->has_begun) seat->feature.add_stalls(stalls);
    for (Stall& stall : stalls) {
      const Subject subject{.kind = Subject::Kind::feature,
                            .proposal = {stall.query.detail, stall.query.subject},
                            .stream = {.channel = channel}};
      waits.push_back({std::move(stall.what), subject, stall.progress, std::move(stall.cause)});
    }
    ++channel;
  }
  return waits;
}

Lead Features::follow(const Subject& subject) const {
  const auto index = static_cast<std::size_t>(subject.stream.channel) - first_feature_channel;
  if (index >= seats_.size() || !seats_[index]->has_begun) return {};
  Clue clue = seats_[index]->feature.follow({subject.proposal.number, subject.proposal.origin});
  return {std::move(clue.cause), context_.links.layout().process_of(clue.next_rank), subject};
}

void Features::start_handlers(std::uint64_t view) {
  for (const auto& seat : seats_) seat->feature.start_handlers(view);
}

bool Features::has_handlers_before(std::uint64_t view) const {
  return std::ranges::any_of(
      seats_, [view](const auto& seat) { return seat->feature.has_handlers_before(view); });
}

bool Features::runs_handler() const {
  return std::ranges::any_of(seats_, [](const auto& seat) { return seat->feature.runs_handler(); });
}

}  // namespace skipring::protocol
