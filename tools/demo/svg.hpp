#pragma once

#include "instance.hpp"

namespace tsp {

/// A drawing of the tour. Cities without coordinates lie on a circle, in the file's order.
std::string to_svg(const Instance& instance, const Tour& tour);

}  // namespace tsp
