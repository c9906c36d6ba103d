// Growing a job by new processes. These calls block, so they are not for the progress thread.
#pragma once

#include <skipring/options.hpp>

#include "transport/mpi.hpp"
#include "wire/buffer.hpp"

#include <optional>
#include <string>
#include <vector>

namespace skipring::transport {

/// The same on all processes, old and new.
struct Growth {
  /// The processes that were present, in their order, then the new ones, group by group.
  Communicator comm;
  /// For each process of `comm`: the host it was spawned on by name, else MPI's name for its host.
  std::vector<std::string> hosts;
  /// What rank 0 gave to grow().
  wire::Slice note;
};

/// Whether this MPI, as it was started, has dynamic processes. Local.
bool can_spawn();
/// What to tell the user if MPI is set up in a way that is known to fail after a spawn.
std::optional<std::string> spawn_warning();

/// Collective over `present`, of which only rank 0's other arguments count. If a group cannot
/// start or objects, it throws on all, and the new processes leave.
Growth grow(const Communicator& present, int count, const SpawnOptions& options,
            const wire::Slice& note);

/// Whether grow() started this process, and it has yet to join.
bool awaits_joining();

/// The new processes' side of grow(). Returns nothing if the growth was called off.
/// `objection` is given the note, and may call it off by returning a reason.
std::optional<Growth> join(
    const std::function<std::optional<std::string>(const wire::Slice&)>& objection);

}  // namespace skipring::transport
