// Formulas whose answers are known.
#pragma once

#include "sat/formula.hpp"

#include <random>

namespace test {

/// Each pigeon sits in a hole, and no two share one.
inline sat::Formula pigeons_in_holes(int pigeons, int holes) {
  sat::Formula formula{pigeons * holes, {}};
  const auto sits = [holes](int pigeon, int hole) { return pigeon * holes + hole + 1; };
  for (int pigeon = 0; pigeon < pigeons; ++pigeon) {
    for (int hole = 0; hole < holes; ++hole) formula.literals.push_back(sits(pigeon, hole));
    formula.literals.push_back(0);
    for (int other = 0; other < pigeon; ++other) {
      for (int hole = 0; hole < holes; ++hole) {
        formula.literals.insert(formula.literals.end(),
                                {-sits(pigeon, hole), -sits(other, hole), 0});
      }
    }
  }
  return formula;
}

/// Random clauses of three literals, of which one or two are positive multiples of 3 or negative
/// other numbers: so it is satisfiable, and counting signs does not show how.
inline sat::Formula planted(int variables, int clauses, unsigned seed) {
  std::mt19937 random(seed);
  sat::Formula formula{variables, {}};
  while (std::ssize(formula.literals) < 4L * clauses) {
    std::vector<int> clause;
    int true_literals = 0;
    for (int i = 0; i < 3; ++i) {
      const int variable = 1 + static_cast<int>(random() % static_cast<unsigned>(variables));
      const bool is_positive = random() % 2 == 0;
      clause.push_back(is_positive ? variable : -variable);
      true_literals += is_positive == (variable % 3 == 0) ? 1 : 0;
    }
    if (true_literals == 0 || true_literals == 3) continue;
    clause.push_back(0);
    formula.literals.insert(formula.literals.end(), clause.begin(), clause.end());
  }
  return formula;
}

}  // namespace test
