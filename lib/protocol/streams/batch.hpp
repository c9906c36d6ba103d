#pragma once

#include <skipring/detail/copy_short.hpp>

#include "protocol/records.hpp"
#include "wire/frame.hpp"

namespace skipring::protocol {

/// Small messages of one stream, in wire form behind room for the heads of a frame. So the buffer
/// that a caller appends to is the one that MPI sends.
class Batch {
 public:
  static constexpr std::size_t segment_start = wire::frame_header_bytes + wire::record_header_bytes;
  static constexpr std::size_t messages_start = segment_start + segment_bytes;

  /// Not open: it has no buffer.
  Batch() = default;
  explicit Batch(std::size_t capacity) : writer_(std::max(capacity, messages_start)) {
    writer_.extend(messages_start);
  }

  bool is_open() const { return writer_.size() > 0; }
  /// Whether it would still be no larger than a frame.
  bool takes(std::size_t size, std::size_t frame_bytes) const {
    return writer_.size() + sizeof(std::uint32_t) + size <= frame_bytes;
  }
  /// The same, and its buffer need not grow.
  bool has_room(std::size_t size, std::size_t frame_bytes) const {
    return takes(size, std::min(frame_bytes, writer_.capacity()));
  }
  void append(Bytes message) {
    writer_.reserve(sizeof(std::uint32_t) + message.size());
    append_in_room(message);
  }
  void append_in_room(Bytes message) {
    const auto size = static_cast<std::uint32_t>(message.size());
    std::byte* at = writer_.claim(sizeof size + size);
    ++count_;
    charge_ += charge_of(size);
    // Another core has last read this buffer. Unless its lines are fetched ahead, the caller's next
    // atomic operation waits for these stores.
    __builtin_prefetch(at + 512, 1);
    std::memcpy(at, &size, sizeof size);
    detail::copy_short(at + sizeof size, message);
  }
  void add_charge(std::uint64_t charge) { charge_ += charge; }

  std::size_t count() const { return count_; }
  /// What the window gets back for it.
  std::uint64_t charge() const { return charge_; }
  std::size_t frame_size() const { return writer_.size(); }
  std::size_t payload_bytes() const {
    return writer_.size() - messages_start - count_ * sizeof(std::uint32_t);
  }

  Batch copy() const {
    Batch copy(writer_.size());
    copy.writer_.put_raw(writer_.bytes().subspan(messages_start));
    copy.count_ = count_;
    copy.charge_ = charge_;
    return copy;
  }

  /// Fills in the record's head, and hands over the frame, which is not yet sealed.
  wire::Writer finish(const Segment& segment) {
    const std::size_t size = writer_.size();
    writer_.clear();
    wire::open_frame(writer_);
    wire::open_record(writer_, static_cast<std::uint8_t>(RecordType::batch));
    writer_.put(segment);
    writer_.extend(size - messages_start);
    wire::close_record(writer_, segment_start);
    count_ = charge_ = 0;
    return std::move(writer_);
  }

 private:
  wire::Writer writer_;
  std::size_t count_ = 0;
  std::uint64_t charge_ = 0;
};

}  // namespace skipring::protocol
