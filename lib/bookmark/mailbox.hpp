#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <tuple>
#include <vector>

namespace skipring::bookmark {

/// What a receive or probe asks for. Either part may be MPI's wildcard.
struct Pattern {
  int source = MPI_PROC_NULL;
  int tag = 0;

  bool matches(int message_source, int message_tag) const {
    return (source == MPI_ANY_SOURCE || source == message_source) &&
           (tag == MPI_ANY_TAG || tag == message_tag);
  }
};

struct HeldMessage {
  std::uint64_t arrival = 0;  ///< the order in which this process took messages from MPI
  int source = 0;
  int tag = 0;
  std::vector<std::byte> packed;
};

/// The held messages of one communicator. A pattern finds the earliest that matches, as in MPI.
/// Guarded by the layer's lock.
class Mailbox {
 public:
  bool empty() const { return messages_.empty(); }
  const std::map<std::uint64_t, HeldMessage>& by_arrival() const { return messages_; }

  void put(HeldMessage message) {
    for (const Key& key : keys_of(message)) index_.insert(key);
    messages_.emplace(message.arrival, std::move(message));
  }

  const HeldMessage* find(Pattern pattern) const {
    const auto first = index_.lower_bound({pattern.source, pattern.tag, 0});
    if (first == index_.end()) return nullptr;
    const auto [source, tag, arrival] = *first;
    return source == pattern.source && tag == pattern.tag ? &messages_.at(arrival) : nullptr;
  }

  /// Removes what find() returned.
  HeldMessage take(const HeldMessage& message) {
    for (const Key& key : keys_of(message)) index_.erase(key);
    return std::move(messages_.extract(message.arrival).mapped());
  }

 private:
  using Key = std::tuple<int, int, std::uint64_t>;

  /// A message is filed under each pattern that matches it, so that no search is linear.
  static std::array<Key, 4> keys_of(const HeldMessage& m) {
    return {Key{m.source, m.tag, m.arrival}, Key{m.source, MPI_ANY_TAG, m.arrival},
            Key{MPI_ANY_SOURCE, m.tag, m.arrival}, Key{MPI_ANY_SOURCE, MPI_ANY_TAG, m.arrival}};
  }

  std::map<std::uint64_t, HeldMessage> messages_;
  std::set<Key> index_;
};

}  // namespace skipring::bookmark
