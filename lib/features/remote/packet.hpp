// What the members of a Remote send each other: a Head, and for requests and answers, records.
#pragma once

#include <skipring/detail/copy_short.hpp>

#include "features/objects/object_id.hpp"
#include "protocol/types.hpp"

namespace skipring::features::remote {

using objects::ObjectId;

enum class Kind : std::uint8_t {
  requests,  ///< `number` is their charge
  answers,   ///< to the receiver's oldest open calls to the sender, in order
  // From here on, a message counts only in the view that it names.
  ask,      ///< for credit up to the position `number`
  grant,    ///< that credit, from a whole subtree
  closing,  ///< some rank of the sender's subtree waits in the destructor
  probe,    ///< begins the pass `number`
  reply,    ///< `number` is 1 if the subtree was active since the pass before
  ended,
};

struct Head {
  Kind kind{};
  ObjectId object = 0;
  std::uint64_t number = 0;
  int broadcaster = -1;     ///< of an ask or a grant: the rank whose post_all it is about, if any
  std::uint64_t count = 0;  ///< of records
  std::uint64_t view = 0;
  /// Processes, not ranks: a replacement must not get what was meant for the one before it.
  int from = -1, to = protocol::everyone;
  SKIPRING_FIELDS(kind, object, number, broadcaster, count, view, from, to)
};
inline constexpr std::size_t head_bytes = 45;

enum class Tag : std::uint8_t {
  post,
  call,
  value,
  thrown,    ///< the text of the handler's exception
  unserved,  ///< the rank shut down without having constructed the object
};

struct Record {
  Tag tag;
  wire::Bytes bytes;
};

/// Records for one destination, behind room for their Head. Each begins with its size and its tag.
class Packet {
 public:
  static constexpr std::size_t record_head_bytes = sizeof(std::uint64_t);

  /// With room for one record of that size, at least.
  explicit Packet(std::size_t size) : writer_(head_bytes + record_head_bytes + size) {
    writer_.extend(head_bytes);
  }

  /// The room to begin with. After a full packet, more is likely to come.
  static std::size_t room_for(std::size_t size, bool follows_full_one, std::size_t limit_bytes) {
    constexpr std::size_t first_room_bytes = 200;
    return follows_full_one ? limit_bytes - head_bytes - record_head_bytes
                            : std::max(size, first_room_bytes);
  }

  bool takes(std::size_t size, std::size_t limit_bytes) const {
    return writer_.size() + record_head_bytes + size <= limit_bytes;
  }
  /// The same, and its buffer need not grow.
  bool has_room(std::size_t size, std::size_t limit_bytes) const {
    return takes(size, std::min(limit_bytes, writer_.capacity()));
  }
  void append(Tag tag, wire::Bytes bytes) {
    writer_.reserve(record_head_bytes + bytes.size());
    append_in_room(tag, bytes);
  }
  void append_in_room(Tag tag, wire::Bytes bytes) {
    const std::uint64_t word = std::uint64_t{bytes.size()} << 8 | static_cast<std::uint8_t>(tag);
    std::byte* at = writer_.claim(sizeof word + bytes.size());
    ++count_;
    calls_ += tag == Tag::call ? 1 : 0;
    charge_ += protocol::charge_of(bytes.size());
    __builtin_prefetch(at + 512, 1);  // as in protocol::Batch
    std::memcpy(at, &word, sizeof word);
    detail::copy_short(at + sizeof word, bytes);
  }

  std::size_t count() const { return count_; }
  std::size_t calls() const { return calls_; }
  /// What it counts against the caller's window, and against the receiver's limit.
  std::uint64_t charge() const { return charge_; }

  wire::Slice finish(Head head) && {
    head.number = charge_;
    head.count = count_;
    const std::size_t size = writer_.size();
    writer_.clear();
    writer_.put(head);
    writer_.extend(size - head_bytes);
    return writer_.finish();
  }

 private:
  wire::Writer writer_;
  std::size_t count_ = 0;
  std::size_t calls_ = 0;
  std::uint64_t charge_ = protocol::batch_charge;
};

/// Reads what follows a packet's Head. Throws wire::Malformed.
class Records {
 public:
  /// `records` must outlive this.
  explicit Records(const wire::Slice& records) : reader_(records) {}

  bool done() const { return reader_.done(); }
  Record next() {
    const auto word = reader_.get<std::uint64_t>();
    return {static_cast<Tag>(word & 0xff), reader_.get_raw(word >> 8)};
  }

 private:
  wire::Reader reader_;
};

}  // namespace skipring::features::remote
