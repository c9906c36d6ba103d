#include "wire/frame.hpp"

#include "wire/checksum.hpp"

namespace skipring::wire {
namespace {

constexpr std::size_t label_bytes = 4 * sizeof(std::uint64_t);

constexpr std::uint32_t body_flag = 1U << 31;

std::uint32_t checksum_of(Bytes head) {
  const Bytes covered = head.subspan(sizeof(std::uint32_t));
  return static_cast<std::uint32_t>(checksum(covered.data(), covered.size()));
}

template <class T>
void store(std::byte* at, T value) {
  std::memcpy(at, &value, sizeof value);
}

}  // namespace

bool has_body(const Slice& head) {
  Reader reader(head);
  reader.get<std::uint32_t>();
  return (reader.get<std::uint32_t>() & body_flag) != 0;
}

BodyLabel label_of(const Slice& head) {
  if (head.size() < frame_header_bytes + label_bytes) {
    throw Malformed("a frame with a body is too short for its label");
  }
  const auto label = Reader(head, head.bytes().last(label_bytes)).get<BodyLabel>();
  if (label.size == 0 || label.offset > label.total || label.size > label.total - label.offset) {
    throw Malformed("a body does not lie inside its whole");
  }
  return label;
}

Slice whole_of(const Slice& body, const BodyLabel& label) {
  const Bytes buffer = buffer_of(body);
  const auto start = static_cast<std::size_t>(body.bytes().data() - buffer.data());
  if (body.empty() || body.size() != label.size || label.offset > start ||
      label.total > buffer.size() - (start - label.offset)) {
    throw Malformed("a body does not match its label");
  }
  return share(body, buffer.subspan(start - label.offset, label.total));
}

Slice seal_frame(Writer& writer, std::uint64_t epoch, bool with_body) {
  store(writer.data() + 4, static_cast<std::uint32_t>(writer.size()) | (with_body ? body_flag : 0));
  store(writer.data() + 8, epoch);
  store(writer.data(), checksum_of({writer.data(), writer.size()}));
  return writer.finish();
}

Frame seal_chunk(Writer& writer, std::size_t start, std::uint64_t epoch, const BodyLabel& label,
                 const Slice& whole) {
  writer.put(label);
  close_record(writer, start);
  return {seal_frame(writer, epoch, true),
          share(whole, whole.bytes().subspan(label.offset, label.size))};
}

std::size_t open_record(Writer& writer, std::uint8_t type) {
  store(writer.extend(record_header_bytes), type);
  return writer.size();
}

void close_record(Writer& writer, std::size_t start) {
  store(writer.data() + start - sizeof(std::uint32_t),
        static_cast<std::uint32_t>(writer.size() - start));
}

FrameReader::FrameReader(const Slice& head) : reader_(head) {
  const auto expected = reader_.get<std::uint32_t>();
  const auto length = reader_.get<std::uint32_t>() & ~body_flag;
  epoch_ = reader_.get<std::uint64_t>();
  if (length != head.size()) {
    throw Malformed("a frame of " + std::to_string(head.size()) + " bytes claims to have " +
                    std::to_string(length));
  }
  if (expected != checksum_of(head.bytes())) throw Malformed("a frame's checksum is wrong");
}

std::optional<Record> FrameReader::next() {
  if (reader_.done()) return std::nullopt;
  const Bytes start = reader_.rest();
  const auto type = reader_.get<std::uint8_t>();
  const Bytes fields = reader_.get_raw(reader_.get<std::uint32_t>());
  return Record{type, fields, start.first(record_header_bytes + fields.size())};
}

}  // namespace skipring::wire
