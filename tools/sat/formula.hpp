#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace sat {

/// A formula in conjunctive normal form. A literal is a variable's number, or its negative.
struct Formula {
  int variables = 0;
  std::vector<int> literals;  ///< a 0 ends each clause
};

/// The true literal of each variable, in the order of their numbers.
using Model = std::vector<int>;

/// The number, from 1, of the first clause that has no true literal.
std::optional<std::size_t> first_false_clause(const Formula& formula, std::span<const int> model);

}  // namespace sat
