#include "observe/trace_records.hpp"

namespace skipring::observe {
namespace {

using protocol::RecordType;

RecordSummary summarize_segment(wire::Reader fields, bool is_batch,
                                std::span<const char* const> features) {
  const auto segment = fields.get<protocol::Segment>();
  const protocol::StreamId stream = segment.stream;
  RecordSummary summary{.name = stream.destination == protocol::everyone ? "broadcast" : "send",
                        .stream = stream,
                        .position = segment.position};
  if (stream.channel == protocol::payload_channel) summary.name = "proposal payload";
  const int feature = stream.channel - protocol::first_feature_channel;
  if (feature >= 0 && feature < std::ssize(features)) summary.name = features[feature];
  if (stream.channel == protocol::state_channel) summary.name = "state";
  if (!is_batch) {
    summary.messages = fields.get<wire::BodyLabel>().is_last() ? 1 : 0;
    return summary;
  }
  if (fields.done()) summary.name = "ack request";
  for (; !fields.done(); ++summary.messages) {
    const auto size = fields.get<std::uint32_t>();
    if (stream.channel == protocol::proposal_channel && summary.messages == 0) {
      wire::Reader notice = fields;
      const auto kind = notice.get<protocol::Notice>();
      summary.proposal = {stream.origin, notice.get<std::uint64_t>()};
      summary.name = kind == protocol::Notice::opening ? "proposal"
                     : kind == protocol::Notice::place ? "place"
                                                       : "decision";
    }
    fields.get_raw(size);
  }
  return summary;
}

}  // namespace

RecordSummary summarize(const wire::Record& record, const wire::Frame& frame,
                        std::span<const char* const> features) {
  wire::Reader fields(frame.head, record.fields);
  switch (const auto type = static_cast<RecordType>(record.type)) {
    case RecordType::batch:
    case RecordType::chunk:
      return summarize_segment(fields, type == RecordType::batch, features);
    case RecordType::fence:
      return {.name = "fence"};
    case RecordType::stamp:
      return {.name = "stamp", .proposal = fields.get<protocol::Stamp>().last};
    case RecordType::approvals:
      return {.name = "vote", .proposal = fields.get<protocol::Approvals>().first};
    case RecordType::vote:
      return {.name = "vote", .proposal = fields.get<protocol::SubtreeVote>().id};
    case RecordType::ack:
      return {.name = "ack"};
    case RecordType::wave_probe:
    case RecordType::wave_reply:
      return {.name = "quiet check"};
    default:
      return {.name = "control"};
  }
}

}  // namespace skipring::observe
