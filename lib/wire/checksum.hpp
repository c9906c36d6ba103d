#pragma once

#include <cstddef>
#include <cstdint>

namespace skipring::wire {

/// XXH3, in the widest form that this processor has. All forms give the same value.
std::uint64_t checksum(const void* bytes, std::size_t size);

#ifdef __x86_64__
std::uint64_t checksum_with_avx2(const void* bytes, std::size_t size);
#endif

}  // namespace skipring::wire
