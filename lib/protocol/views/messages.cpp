#include "protocol/views/messages.hpp"

namespace skipring::protocol {

void send_message(Context& context, int process, const Slice& message) {
  if (message.size() <= context.config.frame_bytes) {
    context.links.send(process, message, RecordType::roster);
    return;
  }
  // No stream has this number, and a link carries one message at a time.
  constexpr std::uint64_t transfer = std::numeric_limits<std::uint64_t>::max();
  for (std::size_t offset = 0; offset < message.size(); offset += context.config.chunk_bytes) {
    const std::size_t size = std::min(context.config.chunk_bytes, message.size() - offset);
    wire::Writer head;
    wire::open_frame(head);
    const auto start = wire::open_record(head, static_cast<std::uint8_t>(RecordType::roster_chunk));
    const wire::Frame frame = wire::seal_chunk(head, start, context.links.epoch(),
                                               {transfer, message.size(), offset, size}, message);
    context.links.forward(process, frame, frame.head.bytes().subspan(wire::frame_header_bytes));
  }
}

std::optional<Slice> message_in(const wire::Record& record, const wire::Frame& frame) {
  if (record.type == static_cast<std::uint8_t>(RecordType::roster)) {
    return wire::Reader(frame.head, record.fields).get<Slice>();
  }
  const wire::BodyLabel label = wire::label_of(frame.head);
  return label.is_last() ? std::optional(wire::whole_of(frame.body, label)) : std::nullopt;
}

}  // namespace skipring::protocol
