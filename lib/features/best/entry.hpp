#pragma once

#include "features/objects/object_id.hpp"
#include "wire/codec.hpp"

#include <algorithm>

namespace skipring::features::best {

// The lowest bit of an id tells the two kinds apart, even on a rank that has not made the object.
inline objects::ObjectId id_of_best(objects::ObjectId declared) { return declared & ~1ULL; }
inline objects::ObjectId id_of_stop(objects::ObjectId declared) { return declared | 1U; }
inline bool is_stop(objects::ObjectId id) { return (id & 1U) != 0; }

/// An offer to a Best, or a request to a Stop, whose key is always 0.
struct Entry {
  std::uint64_t key = 0;  ///< the score, such that smaller is better
  int origin = 0;
  wire::Slice witness{};
  SKIPRING_FIELDS(key, origin, witness)

  /// A total order. It needs the witness because a replacement offers under a dead rank's number.
  bool beats(const Entry& other) const {
    if (key != other.key) return key < other.key;
    if (origin != other.origin) return origin < other.origin;
    return witness.text() < other.witness.text();
  }
};

}  // namespace skipring::features::best
