// From what the members have written to what a manifest may name: only what is whole.
#pragma once

#include "features/saves/archive.hpp"
#include "features/saves/checkpoints.hpp"

namespace skipring::features::saves {

void merge(Receipt& receipt, Receipt more);
/// None if a part is missing.
std::optional<SavedCheckpoint> whole_checkpoint(const Milestone& milestone, const Receipt& receipt);
/// The runs of which each of `members` has written its account.
std::vector<SavedRun> whole_runs(const Receipt& receipt, std::size_t members);

}  // namespace skipring::features::saves
