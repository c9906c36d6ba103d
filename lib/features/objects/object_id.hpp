#pragma once

#include <cstdint>

namespace skipring::features::objects {

/// A hash of an object's kind, name, types and options. So ranks that differ in any of them never
/// read each other's bytes, even before the difference is found.
using ObjectId = std::uint64_t;

}  // namespace skipring::features::objects
