// The child of a fork has none of the library's threads, and their locks may be taken for ever.
#pragma once

#include <skipring/error.hpp>

#include <atomic>

namespace skipring::runtime {

/// Set by the fork handler in services.cpp.
inline constinit std::atomic<bool> in_forked_child = false;

/// Every public call that could take a lock, or wait, begins with this.
inline void refuse_in_forked_child() {
  if (in_forked_child) [[unlikely]] {
    throw Error(Errc::closed,
                "the service belongs to the parent of this forked process, which must not use it");
  }
}

}  // namespace skipring::runtime
