// Compiled with -mavx2, so it must hold nothing else.
#include "wire/checksum.hpp"

#include <xxhash.h>

#ifdef __x86_64__
std::uint64_t skipring::wire::checksum_with_avx2(const void* bytes, std::size_t size) {
  return XXH3_64bits(bytes, size);
}
#endif
