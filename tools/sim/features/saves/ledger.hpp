// What the jobs of one program have done, from its first start to its last. No job of a pool does
// the same twice, and each adds the number of its execution, so a total lists what has counted.
#pragma once

#include "../../world.hpp"
#include "../pool/workers.hpp"
#include "memory_disk.hpp"

namespace skipring::sim::saves {

using features::saves::SaveId;
using pool::Job;
using pool::Total;

/// One run of a pool, however many jobs it takes.
class Tree {
 public:
  Tree(Random& random, std::uint64_t number);

  features::pool::RunLabel label;
  features::pool::ObjectId best;  ///< that its jobs offer to
  std::vector<Job> roots;

  static std::uint64_t offer_of(std::uint64_t execution) { return Random::mix(execution + 1); }
  pool::Execution execute(Job job, Random& random);
  /// Why that is no state of this search, or nothing. Without `waiting`, jobs may be missing.
  std::string flaw(const Total& total, const std::vector<Job>* waiting,
                   const features::best::Entry* entry) const;

 private:
  static constexpr std::uint64_t none = UINT64_MAX;
  Job add_job(std::uint64_t parent);

  int jobs_left_;
  std::vector<std::uint64_t> parents_;  // by job, the execution that spawned it
  std::vector<Job> executions_;
};

/// What a save holds.
struct Contents {
  std::uint64_t version = 0;
  std::map<std::uint64_t, Total> totals{};  ///< by tree, and sorted
  std::set<std::uint64_t> finished{};
};

class Ledger {
 public:
  explicit Ledger(Random& random);

  std::vector<Tree> trees;
  MemoryDisk disk;

  /// A rank's part of a checkpoint; that of rank -1 is the global one.
  static wire::Slice part_of(std::uint64_t job, std::uint64_t version, int rank);
  /// Reads a save back. It must be a state that the program could have been in (D2).
  Contents check(SaveId id, const Audit& audit);
  Contents check_newest(const Audit& audit);
};

}  // namespace skipring::sim::saves
