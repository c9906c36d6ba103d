#pragma once

#include "runtime/future_state.hpp"
#include "runtime/submissions.hpp"

#include <map>
#include <unordered_map>

namespace skipring::runtime {

/// A future that the engine has yet to resolve.
struct Owed {
  Promise promise;
  protocol::Generation generation = 0;  ///< what its continuations count under
  transport::Clock::time_point since{};
};

/// All such futures, by what ends them. The progress thread owns it.
struct Promises {
  std::unordered_map<std::uint64_t, Owed> proposals;  ///< by number
  std::map<std::uint64_t, Owed> resizes;              ///< by token
  std::deque<Owed> flushes;
  std::deque<Owed> quiesces;

  std::vector<Owed> take_all() {
    std::vector<Owed> all(flushes.begin(), flushes.end());
    all.insert(all.end(), quiesces.begin(), quiesces.end());
    for (const auto& [number, owed] : proposals) all.push_back(owed);
    for (const auto& [token, owed] : resizes) all.push_back(owed);
    *this = {};
    return all;
  }
};

}  // namespace skipring::runtime
