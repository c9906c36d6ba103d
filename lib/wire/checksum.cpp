#include "wire/checksum.hpp"

#include <xxhash.h>

namespace skipring::wire {

std::uint64_t checksum(const void* bytes, std::size_t size) {
#ifdef __x86_64__
  constexpr std::size_t longest_without_vectors = 240;
  if (size > longest_without_vectors && __builtin_cpu_supports("avx2"))
    return checksum_with_avx2(bytes, size);
#endif
  return XXH3_64bits(bytes, size);
}

}  // namespace skipring::wire
