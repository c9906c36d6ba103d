// A random program, and what each of its calls must return, worked out without the protocol.
#pragma once

#include "../random.hpp"
#include "../sim.hpp"
#include "features/collectives/participant.hpp"

namespace skipring::sim::collectives {

namespace proto = features::collectives;

inline constexpr int most_ranks = 128;

struct Line {
  proto::Verb verb = proto::Verb::allreduce;
  std::size_t values = 0;
  int root = 0;
  bool differs = false;       ///< rank 1 makes another call
  bool then_meets = false;    ///< then waits outside Collectives for the founders
  std::uint64_t version = 0;  ///< once the call has returned
};

struct Script {
  /// It draws what is not given.
  Script(Random& random, std::optional<int> given_ranks, std::optional<bool> may_resize = {});

  int ranks;
  int spares;
  bool resizes;
  int local_copies;
  proto::Retention retention;
  proto::Shape shape;
  std::vector<Line> lines;
  /// This rank goes into shutdown instead of making the last call.
  std::optional<int> quitter;
};

using Values = std::vector<std::uint64_t>;

/// One rank's terms of an allreduce. Over all ranks they add up to result_of(), at every size.
Values share_of(std::size_t line, std::size_t values, int rank, int size);
Values result_of(std::size_t line, std::size_t values);
Values global_of(std::uint64_t version);
Values local_of(std::uint64_t version, int rank);

}  // namespace skipring::sim::collectives
