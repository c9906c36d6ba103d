// The decoder of frames, and of the records and messages inside them. An input is a record's type
// and its fields, and gets a sound frame around it. With type 0 it is any number of records, and
// with type 255 a whole head.
#include "features/pool/messages.hpp"
#include "protocol/views/messages.hpp"

namespace {

using namespace skipring;
using namespace skipring::protocol;

/// What has been decoded must encode to as many bytes.
template <class T>
void decode_again(const wire::Slice& bytes) {
  if (wire::encode(wire::decode<T>(bytes)).size() != bytes.size()) std::abort();
}

/// What records and features carry. The types of records go on beyond the last for them.
constexpr std::array<void (*)(const wire::Slice&), 8> messages{decode_again<Prepare>,
                                                               decode_again<Promise>,
                                                               decode_again<Accept>,
                                                               decode_again<Commit>,
                                                               decode_again<Settlement>,
                                                               decode_again<StateHeader>,
                                                               decode_again<Verdict>,
                                                               [](const wire::Slice& bytes) { features::pool::message::decode(bytes); }};

void read_record(const wire::Slice& head, const wire::Record& record) {
  const wire::Slice fields = wire::share(head, record.fields);
  wire::Reader reader(fields);
  switch (static_cast<RecordType>(record.type)) {
    case RecordType::batch:
      reader.get<Segment>();
      while (!reader.done()) reader.get_raw(reader.get<std::uint32_t>());
      return;
    case RecordType::chunk:
    case RecordType::roster_chunk: {
      const wire::Slice whole = wire::adopt(std::vector<std::byte>(24));
      const wire::Slice body = wire::share(whole, whole.bytes().subspan(8, 8));
      wire::copy_of(wire::whole_of(body, wire::label_of(head)).bytes());
      return;
    }
    case RecordType::fence:
      reader.get<Segment>();
      reader.get<Fence>();
      return;
    case RecordType::ack:
      return decode_again<Ack>(fields);
    case RecordType::stamp:
      return decode_again<Stamp>(fields);
    case RecordType::approvals:
      return decode_again<Approvals>(fields);
    case RecordType::vote:
      return decode_again<SubtreeVote>(fields);
    case RecordType::wave_probe:
      return decode_again<WaveProbe>(fields);
    case RecordType::wave_reply:
      return decode_again<WaveReply>(fields);
    case RecordType::inquiry:
      return decode_again<Inquiry>(fields);
    case RecordType::finding:
      return decode_again<Finding>(fields);
    case RecordType::abort:
      return decode_again<Abort>(fields);
    default:
      return messages[record.type % messages.size()](fields);
  }
}

wire::Slice head_around(std::uint8_t type, wire::Bytes rest) {
  if (type == 255) return wire::copy_of(rest);
  wire::Writer writer;
  wire::open_frame(writer);
  const std::size_t start = type == 0 ? 0 : wire::open_record(writer, type);
  writer.put_raw(rest);
  if (type != 0) wire::close_record(writer, start);
  return wire::seal_frame(writer, 0);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const wire::Slice built = head_around(data[0], std::as_bytes(std::span(data, size).subspan(1)));
  // In a buffer of just its size, so that the sanitizer sees a read beyond it.
  const wire::Slice head = wire::adopt({built.bytes().begin(), built.bytes().end()});
  try {
    if (wire::has_body(head)) wire::label_of(head);
    wire::FrameReader reader(head);
    while (const auto record = reader.next()) read_record(head, *record);
  } catch (const wire::Malformed&) {  // NOLINT(bugprone-empty-catch): the expected end
  }
  return 0;
}
