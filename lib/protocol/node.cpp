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

std::string name_of(const Subject& subject) {
  if (subject.kind == Subject::Kind::wave) {
    if (subject.wave == WaveKind::quiesce) return "quiesce()";
    return subject.wave == WaveKind::quiet ? "pop_until_quiet()" : "shutdown()";
  }
  if (subject.kind == Subject::Kind::delivery) return "flush()";
  const StreamId stream = subject.stream;
  return (stream.destination == everyone
              ? "broadcasting"
              : "sending to rank " + std::to_string(stream.destination)) +
         " on channel " + std::to_string(stream.channel);
}

}  // namespace

Node::Node(const Config& config, Host& host, int process)
    : context_(config, host, process),
      member_(context_, [](const Case&) {}),
      watchdog_(context_, [this](const Subject& subject) { return follow(subject); }) {}

void Node::start(std::shared_ptr<const Layout> layout) {
  context_.links.adopt(layout);
  member_.endings.restart({});
  const ViewChange change{
      {0, layout->members(), layout->members(), {}}, layout, context_.links.rank()};
  context_.host.enter_view(change);
  context_.workload.begin(0);
  context_.host.pass_view({change});
}

void Node::view_passed(const Slice&) {
  member_.voting.docket().admit(0);
  context_.workload.end(0);
}
void Node::resize(std::uint64_t token, int, Generation) {
  context_.host.resize_ended(token, Error(Errc::unsupported, "resize"));
}
void Node::resize_prepared() {}
void Node::spawned(std::vector<int>, const std::string&) {}
void Node::link_failed(int, const std::string& why) { abort(Errc::mpi_failure, why); }

void Node::advance(Time now) {
  Links& links = context_.links;
  while (!ended_) {
    member_.voting.expire(now);
    member_.voting.docket().advance();
    member_.sender.advance();  // before the endings: the end of a flush may start a callback
    member_.endings.advance();
    member_.receiver.advance(member_.endings.lifts_limit());
    if (now >= watchdog_.next_check()) watchdog_.check(now, waits());
    links.flush();
    if (member_.endings.all_ended()) {
      ended_ = true;
      context_.host.finished();
    }

    const std::vector<wire::Frame> own = links.take_loopback();
    if (own.empty()) return;
    for (const wire::Frame& frame : own) receive(links.process(), frame);
  }
}

Time Node::next_deadline() const {
  return ended_ ? never : std::min(member_.voting.next_deadline(), watchdog_.next_check());
}

void Node::receive(int process, const wire::Frame& frame) {
  wire::FrameReader reader(frame.head);
  while (const auto record = reader.next()) {
    if (ended_) return;
    on_record(process, *record, frame);
  }
}

void Node::on_record(int process, const wire::Record& record, const wire::Frame& frame) {
  switch (static_cast<RecordType>(record.type)) {
    case RecordType::batch:
    case RecordType::chunk: {
      wire::Reader reader(frame.head, record.fields);
      const auto segment = reader.get<Segment>();
      member_.endings.observe_quiet_round(segment.quiet_round);
      if (const auto delivery = member_.receiver.accept(segment, reader.rest(), record, frame)) {
        on_delivery(*delivery);
      }
      return;
    }
    case RecordType::ack: {
      const auto ack = fields_of<Ack>(record, frame);
      // A rank's own streams, even one to itself, are acknowledged to its sending end.
      if (ack.stream.origin == context_.links.rank()) return member_.sender.on_ack(process, ack);
      return member_.receiver.on_ack(process, ack);
    }
    case RecordType::stamp:
      return member_.voting.on_stamp(process, fields_of<Stamp>(record, frame));
    case RecordType::vote:
      return member_.voting.on_vote(process, fields_of<SubtreeVote>(record, frame));
    case RecordType::wave_probe:
      return member_.endings.on_probe(fields_of<WaveProbe>(record, frame));
    case RecordType::wave_reply:
      return member_.endings.on_reply(process, fields_of<WaveReply>(record, frame));
    case RecordType::inquiry:
      return watchdog_.on_inquiry(fields_of<Inquiry>(record, frame));
    case RecordType::finding:
      return watchdog_.on_finding(fields_of<Finding>(record, frame));
    case RecordType::abort: {
      const auto news = fields_of<Abort>(record, frame);
      return abort(news.code, news.what);
    }
    default:
      throw wire::Malformed("a record has the unknown type " + std::to_string(record.type));
  }
}

void Node::on_delivery(const Delivery& delivery) {
  if (delivery.channel == proposal_channel || delivery.channel == payload_channel) {
    member_.voting.on_delivery(delivery);
  } else {
    context_.host.deliver(delivery);
  }
}

void Node::abort(Errc code, const std::string& what) {
  if (std::exchange(ended_, true)) return;
  Links& links = context_.links;
  for (const int neighbour : links.layout().neighbours(links.process())) {
    links.send(neighbour, Abort{code, what});
  }
  links.flush();
  context_.host.failed(code, what);
}

Lead Node::follow(const Subject& subject) const {
  switch (subject.kind) {
    case Subject::Kind::proposal:
      return member_.voting.docket().follow(subject.proposal);
    case Subject::Kind::wave:
      return member_.endings.follow(subject.wave);
    default:
      // On a stream to itself, the receiving end knows more.
      const StreamId stream = subject.stream;
      const bool sends =
          stream.origin == context_.links.rank() && stream.destination != stream.origin;
      return sends ? member_.sender.follow(subject) : member_.receiver.follow(subject);
  }
}

std::vector<Watchdog::Wait> Node::waits() const {
  std::vector<Watchdog::Wait> waits;
  const Docket& docket = member_.voting.docket();
  if (const auto id = docket.oldest(context_.links.rank())) {
    waits.push_back({name_of(*docket.find(*id)), {Subject::Kind::proposal, *id}, 0});
  }
  for (const auto& list : {member_.sender.waits(), member_.endings.waits()}) {
    for (const auto& [subject, progress] : list)
      waits.push_back({name_of(subject), subject, progress});
  }
  return waits;
}

}  // namespace skipring::protocol
