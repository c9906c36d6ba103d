// A fence that one thread puts into all others, so that their own code needs none.
#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace skipring::threads {

/// False before Linux 4.14, and in some sandboxes.
inline bool can_fence_other_threads() {
  static const bool registered =
      syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
  return registered;
}

inline void fence_all_threads() {
  if (can_fence_other_threads()) syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

}  // namespace skipring::threads
