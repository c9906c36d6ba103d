#include "formula.hpp"

#include <cstdlib>
#include <utility>

namespace sat {

std::optional<std::size_t> first_false_clause(const Formula& formula, std::span<const int> model) {
  std::size_t clause = 1;
  bool is_true = false;
  for (const int literal : formula.literals) {
    if (literal != 0) {
      const auto variable = static_cast<std::size_t>(std::abs(literal));
      is_true |= variable <= model.size() && model[variable - 1] == literal;
    } else if (std::exchange(is_true, false)) {
      ++clause;
    } else {
      return clause;
    }
  }
  return std::nullopt;
}

}  // namespace sat
