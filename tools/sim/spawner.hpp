#pragma once

#include "agenda.hpp"

#include <map>

namespace skipring::sim {

class World;

/// Spawning, as a collective call of all processes of a view. It fails now and then, and always if
/// a process stays away.
class Spawner {
 public:
  /// The view, and how many calls were made in it before.
  using Attempt = std::pair<std::uint64_t, int>;

  explicit Spawner(World& world) : world_(world) {}
  void call(int process, Attempt attempt, int count);

 private:
  struct Call {
    std::vector<int> callers;
    bool over = false;
    std::vector<int> nodes;  ///< none if it has failed
    int first = 0;           ///< of the new processes
  };

  void answer(Call& call);
  void abandon(const Call& call, int caller);

  World& world_;
  std::map<Attempt, Call> calls_;
};

}  // namespace skipring::sim
