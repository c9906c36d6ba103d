#include "threads/cores.hpp"

#include <cstring>

namespace skipring::threads {

cpu_set_t own_cores() {
  cpu_set_t cores;
  // It fails on a machine with more cores than the set has room for.
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) std::memset(&cores, 0xff, sizeof cores);
  return cores;
}

Crowding crowding_of(const cpu_set_t& own, std::span<const cpu_set_t> node) {
  int rivals = 0;
  int confined = 0;  // rivals that have nowhere else to go
  cpu_set_t reach = own;
  for (const cpu_set_t& other : node) {
    cpu_set_t common;
    CPU_AND(&common, &own, &other);
    if (CPU_COUNT(&common) == 0) continue;
    ++rivals;
    if (CPU_EQUAL(&common, &other)) ++confined;
    CPU_OR(&reach, &reach, &other);
  }
  return {rivals, rivals > CPU_COUNT(&reach) || confined > CPU_COUNT(&own)};
}

}  // namespace skipring::threads
