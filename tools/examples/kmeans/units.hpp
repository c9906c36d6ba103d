#pragma once

#include "rows.hpp"

namespace kmeans {

/// Whether `row` gives the units of these columns, whose names are in the row `above`. Otherwise
/// `row` is the header, and `above` a title.
bool holds_units(const Row& row, const Row& above, const std::vector<std::size_t>& columns);

}  // namespace kmeans
