// What pools give to saves on disk, and take from them.
//
// A save holds each member's account at a *cut*. A pool's message names its sender's latest cut,
// and the receiver makes that cut before it reads on (Lai and Yang, 1987). So no cut has the effect
// of a message without its cause: loot that a thief has is lent, and a loan that is settled is
// borrowed.
#pragma once

#include "features/objects/object_id.hpp"
#include "features/pool/account.hpp"

namespace skipring::features::pool {

/// Names a run from one job to the next.
struct RunLabel {
  std::string pool;
  std::uint64_t index = 0;  ///< among that pool's runs
  std::string types;
  std::uint64_t roots = 0;  ///< a checksum
  SKIPRING_FIELDS(pool, index, types, roots)

  std::pair<std::string, std::uint64_t> key() const { return {pool, index}; }
};

/// One member's account of an open run, at a cut.
struct Excerpt {
  RunLabel label;
  Snapshot account;
};

/// What a member starts a run with.
struct Share {
  std::vector<Parcel> parcels{};
  std::vector<Slice> totals{};
};

/// The run that waits for a Share. After a change of view it asks for another.
struct ShareTicket {
  objects::ObjectId pool = 0;
  std::uint64_t run = 0;
  std::uint64_t view = 0;
};

/// It hears only of runs that have a label, and calls nothing of the pools' meanwhile.
class Saver {
 public:
  virtual void begun() = 0;
  /// `totals` is null unless every job has run.
  virtual void ended(const RunLabel& label, const std::vector<Slice>* totals) = 0;
  /// False if the run starts from its roots. Else Pools::on_share() follows.
  virtual bool resume(const RunLabel& label, const ShareTicket& ticket) = 0;
  /// On the first member: the number, in this view, of a save that will begin soon.
  virtual std::uint64_t request_save() = 0;
  virtual bool has_tried(std::uint64_t save) const = 0;

 protected:
  ~Saver() = default;
};

}  // namespace skipring::features::pool
