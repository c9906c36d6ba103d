// What travels between two processes:
//
//   head   = checksum:u32 length:u32 epoch:u64 record...
//   record = type:u8 length:u32 fields
//
// Bulk data travels beside the head as its body, so that it is never copied into a frame. The head
// of such a frame has the top bit of its length set, and ends with a BodyLabel, which tells the
// transport where to put the body.
#pragma once

#include "wire/codec.hpp"

namespace skipring::wire {

/// Processes check at the start that they all speak this version.
inline constexpr std::uint32_t wire_version = 2;
inline constexpr std::size_t frame_header_bytes = 16;
inline constexpr std::size_t record_header_bytes = 5;

struct Frame {
  Slice head;
  Slice body{};
};

/// A body is bytes [offset, offset + size) of a whole. A transfer's bodies come in order, and the
/// receiver puts them into one buffer.
struct BodyLabel {
  std::uint64_t transfer = 0;  ///< unique among those under way on one link
  std::uint64_t total = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  SKIPRING_FIELDS(transfer, total, offset, size)

  bool is_last() const { return offset + size == total; }
};

bool has_body(const Slice& head);
/// The label that ends `head`. Throws Malformed.
BodyLabel label_of(const Slice& head);
/// The whole that `body` is a part of; it is complete only after the last. Throws Malformed.
Slice whole_of(const Slice& body, const BodyLabel& label);

/// Begins a head in an empty writer.
inline void open_frame(Writer& writer) { writer.extend(frame_header_bytes); }
/// Fills in the header, and hands over the head.
Slice seal_frame(Writer& writer, std::uint64_t epoch, bool with_body = false);
/// Ends the record at `start`, and the head, with `label`. The body is that part of `whole`.
Frame seal_chunk(Writer& writer, std::size_t start, std::uint64_t epoch, const BodyLabel& label,
                 const Slice& whole);

/// Begins a record, and returns what close_record() needs once its fields are written.
std::size_t open_record(Writer& writer, std::uint8_t type);
void close_record(Writer& writer, std::size_t start);

struct Record {
  std::uint8_t type;
  Bytes fields;
  Bytes whole;  ///< with its header, for forwarding
};

class FrameReader {
 public:
  /// Checks the length and the checksum. `head` must outlive the reader. Throws Malformed.
  explicit FrameReader(const Slice& head);

  std::uint64_t epoch() const { return epoch_; }
  /// Empty at the end. Throws Malformed.
  std::optional<Record> next();

 private:
  Reader reader_;
  std::uint64_t epoch_ = 0;
};

}  // namespace skipring::wire
