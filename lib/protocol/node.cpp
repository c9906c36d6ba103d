#include "protocol/node.hpp"

namespace skipring::protocol {
namespace {

template <class T>
T fields_of(const wire::Record& record, const wire::Frame& frame) {
  wire::Reader reader(frame.head, record.fields);
  T value = reader.get<T>();
  reader.expect_done();
  return value;
}

bool is_of_resize(WaveKind kind) { return kind == WaveKind::drain || kind == WaveKind::pause; }

std::string name_of(const Subject& subject) {
  if (subject.kind == Subject::Kind::wave) {
    if (is_of_resize(subject.wave)) return "resize()";
    if (subject.wave == WaveKind::quiesce) return "quiesce()";
    return subject.wave == WaveKind::quiet ? "pop_until_quiet()" : "shutdown()";
  }
  if (subject.kind == Subject::Kind::delivery) return "flush()";
  const StreamId stream = subject.stream;
  if (stream.channel == proposal_channel) return "opening a proposal";
  return (stream.destination == everyone
              ? "broadcasting"
              : "sending to rank " + std::to_string(stream.destination)) +
         " on channel " + std::to_string(stream.channel);
}

}  // namespace

Node::Node(const Config& config, Hosts hosts, int process, std::span<Feature* const> features)
    : context_(config, hosts, process),
      member_(context_, *this, features,
              [this](const ProposalState& resize) { views_.resizer().on_decided(resize); }),
      views_(context_, member_, [this](std::optional<std::string> loss) { end(std::move(loss)); }),
      watchdog_(context_, [this](const Subject& subject) { return follow(subject); }) {}

void Node::advance(Time now) {
  Links& links = context_.links;
  while (!ended_) {
    if (now >= views_.paxos().next_beat()) views_.paxos().beat(now);
    read_early_frames();
    if (views_.resizer().is_stranded()) {
      abort(Errc::rank_lost, "every rank that resize() would keep has died");
    }
    if (ended_) return;
    member_.voting.advance(now);
    do {
      member_.voting.table().advance();
    } while (views_.pass_barriers());
    member_.voting.send_runs();
    if (views_.running()) {
      member_.features.advance(now);
      if (!member_.voting.table().is_full()) member_.receiver.recheck(proposal_channel);
      member_.sender.advance();  // before the endings: the end of a flush may start a callback
      member_.endings.advance();
      member_.receiver.advance(member_.endings.lifts_limit());
      views_.advance();
    }
    if (ended_) return;
    if (views_.running()) member_.sender.advance();  // a feature may have answered an ending
    if (!views_.resizer().holds_handlers()) member_.handlers.advance();
    if (const auto view = views_.open_to_handlers()) member_.features.start_handlers(*view);
    if (now >= watchdog_.next_check()) watchdog_.check(now, waits());
    links.flush();

    const std::vector<wire::Frame> own = links.take_loopback();
    if (own.empty()) return;
    for (const wire::Frame& frame : own) receive(links.process(), frame);
  }
}

void Node::shutdown() {
  member_.endings.shutdown();
  // A rank that a resize has closed shuts down because it must. The others' collective calls have
  // to wait for the view without it, and not find it in shutdown.
  if (!views_.resizer().is_leaving()) member_.features.on_ending(Ending::shutdown_begun);
}

Time Node::next_deadline() const {
  if (ended_) return never;
  return std::min({member_.voting.next_deadline(), watchdog_.next_check(),
                   views_.paxos().next_beat(),
                   views_.running() ? member_.features.next_deadline() : never});
}

void Node::link_failed(int process, const std::string& why) {
  if (ended_) return;
  const std::shared_ptr<const Layout>& layout = context_.links.shared_layout();
  if (context_.config.survive_failures) {
    views_.paxos().suspect({process});
  } else if (!layout || layout->index_of(process) >= 0) {
    abort(Errc::mpi_failure, why);
  }
}

void Node::receive(int process, const wire::Frame& frame) {
  views_.paxos().heard_from(process);
  read_early_frames();
  read(process, frame);
}

// A roster may change in the middle, and what is put back must stay ahead of what is not yet read.
void Node::read_early_frames() {
  const auto& layout = context_.links.shared_layout();
  while (!early_.empty() && layout && layout->roster().epoch != early_since_) {
    early_since_ = layout->roster().epoch;
    auto frames = std::exchange(early_, {});
    for (; !frames.empty() && layout->roster().epoch == early_since_; frames.pop_front()) {
      read(frames.front().first, frames.front().second);
    }
    early_.splice(early_.end(), frames);
  }
}

void Node::read(int process, const wire::Frame& frame) {
  const Links& links = context_.links;
  wire::FrameReader reader(frame.head);
  const bool is_early = !links.shared_layout() || reader.epoch() > links.epoch();
  if (is_early) {
    // A frame may even come before start(), and then the first roster is news too.
    constexpr std::uint64_t no_roster = std::numeric_limits<std::uint64_t>::max();
    if (early_.empty()) early_since_ = links.shared_layout() ? links.epoch() : no_roster;
    early_.emplace_back(process, frame);
  }
  while (const auto record = reader.next()) {
    if (ended_) return;
    const auto type = static_cast<RecordType>(record->type);
    if (type == RecordType::roster || type == RecordType::roster_chunk) {
      if (const auto message = message_in(*record, frame)) {
        views_.paxos().on_message(process, reader.epoch(), *message);
      }
    } else if (type == RecordType::abort) {
      // An excluded process has no say.
      if (is_early || links.layout().index_of(process) >= 0) {
        const auto news = fields_of<Abort>(*record, frame);
        abort(news.code, news.what);
      }
    } else if (!is_early && reader.epoch() == links.epoch() && views_.running()) {
      on_record(process, *record, frame);
    }
  }
}

void Node::on_record(int process, const wire::Record& record, const wire::Frame& frame) {
  switch (static_cast<RecordType>(record.type)) {
    case RecordType::batch:
    case RecordType::chunk:
    case RecordType::fence: {
      wire::Reader reader(frame.head, record.fields);
      const auto segment = reader.get<Segment>();
      member_.endings.observe_quiet_round(segment.quiet_round);
      return member_.receiver.accept(segment, reader.rest(), record, frame);
    }
    case RecordType::ack: {
      const auto ack = fields_of<Ack>(record, frame);
      // A rank's own streams, even one to itself, are acknowledged to its sending end.
      if (ack.stream.origin == context_.links.rank()) return member_.sender.on_ack(process, ack);
      return member_.receiver.on_ack(process, ack);
    }
    case RecordType::stamp:
      return member_.voting.on_stamp(process, fields_of<Stamp>(record, frame));
    case RecordType::approvals:
      return member_.voting.on_approvals(process, fields_of<Approvals>(record, frame));
    case RecordType::vote:
      return member_.voting.on_vote(process, fields_of<SubtreeVote>(record, frame));
    case RecordType::wave_probe: {
      const auto probe = fields_of<WaveProbe>(record, frame);
      return is_of_resize(probe.kind) ? views_.resizer().on_probe(probe)
                                      : member_.endings.on_probe(probe);
    }
    case RecordType::wave_reply: {
      const auto reply = fields_of<WaveReply>(record, frame);
      return is_of_resize(reply.kind) ? views_.resizer().on_reply(process, reply)
                                      : member_.endings.on_reply(process, reply);
    }
    case RecordType::inquiry:
      return watchdog_.on_inquiry(fields_of<Inquiry>(record, frame));
    case RecordType::finding:
      return watchdog_.on_finding(fields_of<Finding>(record, frame));
    default:
      throw wire::Malformed("a record has the unknown type " + std::to_string(record.type));
  }
}

void Node::deliver(Delivery delivery) {
  const int channel = delivery.channel;
  if (channel >= first_feature_channel) {
    member_.features.deliver(std::move(delivery));
  } else if (channel == state_channel) {
    delivery.for_each([&](Bytes state) { views_.on_state(wire::share(delivery.bytes, state)); });
  } else if (channel >= user_channels) {
    member_.voting.on_delivery(delivery);
  } else if (context_.config.handled_channels[channel]) {
    member_.handlers.add(std::move(delivery));
  } else {
    context_.hosts.messages.deliver(delivery);
  }
}

bool Node::is_full(int channel) {
  if (channel >= user_channels) {
    return channel == proposal_channel && member_.voting.table().is_full();
  }
  return context_.config.handled_channels[channel] ? member_.handlers.is_full(channel)
                                                   : context_.hosts.messages.inbox_full(channel);
}

void Node::abort(Errc code, const std::string& what) {
  if (std::exchange(ended_, true)) return;
  Links& links = context_.links;
  std::vector<int> readers = views_.paxos().newcomers();
  // A shrink may have let all their neighbours go.
  std::ranges::copy(views_.paxos().children(), std::back_inserter(readers));
  if (links.shared_layout()) {
    std::ranges::copy(links.layout().neighbours(links.process()), std::back_inserter(readers));
  }
  for (const int reader : readers) links.send(reader, Abort{code, what});
  links.flush();
  context_.hosts.endings.failed(code, what);
  member_.features.on_ending(Ending::service);
}

void Node::end(std::optional<std::string> loss) {
  if (std::exchange(ended_, true)) return;
  context_.links.flush();
  if (loss) {
    const std::string who = context_.links.rank() >= 0 ? context_.name() : "this spare";
    context_.hosts.endings.failed(Errc::rank_lost, who + " cannot go on: " + *loss);
  } else {
    context_.hosts.endings.finished();
  }
  member_.features.on_ending(Ending::service);
}

Lead Node::follow(const Subject& subject) const {
  switch (subject.kind) {
    case Subject::Kind::proposal:
      return member_.voting.table().follow(subject.proposal);
    case Subject::Kind::feature:
      return member_.features.follow(subject);
    case Subject::Kind::wave:
      return is_of_resize(subject.wave) ? views_.resizer().follow(subject.wave)
                                        : member_.endings.follow(subject.wave);
    default:
      const StreamId stream = subject.stream;
      const ProposalTable& table = member_.voting.table();
      if (subject.kind == Subject::Kind::credit && stream.channel == proposal_channel &&
          stream.origin != context_.links.rank() && table.is_full()) {
        return table.refer_to(*table.oldest(everyone));  // which may wait for yet another rank
      }
      // On a stream to itself, the receiving end knows more.
      const bool sends =
          stream.origin == context_.links.rank() && stream.destination != stream.origin;
      return sends ? member_.sender.follow(subject) : member_.receiver.follow(subject);
  }
}

std::vector<Watchdog::Wait> Node::waits() const {
  std::vector<Watchdog::Wait> waits;
  if (!views_.running()) return waits;
  if (const auto resize = views_.resizer().awaited())
    waits.push_back({name_of(*resize), *resize, context_.workload.activity()});
  const ProposalTable& table = member_.voting.table();
  if (const auto id = table.oldest(context_.links.rank())) {
    waits.push_back({name_of(*table.find(*id)), {Subject::Kind::proposal, *id}, 0});
  }
  for (const auto& list : {member_.sender.waits(), member_.endings.waits()}) {
    for (const auto& [subject, progress] : list)
      waits.push_back({name_of(subject), subject, progress});
  }
  std::ranges::move(member_.features.waits(), std::back_inserter(waits));
  return waits;
}

}  // namespace skipring::protocol
