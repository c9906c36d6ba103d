// Which cores a process may use, and with how many others. Launchers, batch systems and containers
// all hand out cores through the affinity mask, so the size of the machine says nothing.
#pragma once

#include <sched.h>

#include <span>

namespace skipring::threads {

/// The calling thread's affinity mask, which the threads that it starts inherit.
cpu_set_t own_cores();

struct Crowding {
  int rivals = 1;       ///< the processes that may run on a core of this one, itself included
  bool shared = false;  ///< whether there are too few cores to give each its own
};

/// `node` holds the masks of all processes of the node, `own` among them.
Crowding crowding_of(const cpu_set_t& own, std::span<const cpu_set_t> node);

}  // namespace skipring::threads
