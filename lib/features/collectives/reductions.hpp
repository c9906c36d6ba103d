#pragma once

#include <skipring/collectives.hpp>

#include <cstdint>
#include <string>

namespace skipring::features::collectives {

/// Whether its function is one of the library's, for an Op.
bool is_builtin(const Reduction& reduction);

/// A Reduction in words, such as "sum of double".
std::string describe_reduction(std::uint64_t tag, std::uint64_t value_bytes);

}  // namespace skipring::features::collectives
