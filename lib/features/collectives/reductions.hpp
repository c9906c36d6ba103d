#pragma once

#include <cstdint>
#include <string>

namespace skipring::features::collectives {

/// A Reduction in words, such as "sum of double".
std::string describe_reduction(std::uint64_t tag, std::uint64_t value_bytes);

}  // namespace skipring::features::collectives
