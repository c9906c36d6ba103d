#include "protocol/views/letters.hpp"

namespace skipring::protocol {

void post(Context& context, int process, const Slice& letter) {
  if (letter.size() <= context.config.frame_bytes) {
    context.links.send(process, letter, RecordType::letter);
    return;
  }
  // No stream has this number, and a link carries one letter at a time.
  constexpr std::uint64_t transfer = std::numeric_limits<std::uint64_t>::max();
  for (std::size_t offset = 0; offset < letter.size(); offset += context.config.chunk_bytes) {
    const std::size_t size = std::min(context.config.chunk_bytes, letter.size() - offset);
    wire::Writer head;
    wire::open_frame(head);
    const auto start = wire::open_record(head, static_cast<std::uint8_t>(RecordType::letter_chunk));
    const wire::Frame frame = wire::seal_chunk(head, start, context.links.epoch(),
                                               {transfer, letter.size(), offset, size}, letter);
    context.links.forward(process, frame, frame.head.bytes().subspan(wire::frame_header_bytes));
  }
}

std::optional<Slice> letter_in(const wire::Record& record, const wire::Frame& frame) {
  if (record.type == static_cast<std::uint8_t>(RecordType::letter)) {
    return wire::Reader(frame.head, record.fields).get<Slice>();
  }
  const wire::BodyLabel label = wire::label_of(frame.head);
  return label.is_last() ? std::optional(wire::whole_of(frame.body, label)) : std::nullopt;
}

}  // namespace skipring::protocol
