#pragma once

#include <cstdint>
#include <string>

namespace skipring::protocol::collectives {

/// A Reduction in words, such as "sum of double".
std::string describe_reduction(std::uint64_t tag, std::uint64_t value_bytes);

}  // namespace skipring::protocol::collectives
