#include "solver.hpp"

#include <cadical.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>
#include <utility>

namespace sat {
namespace {

using Clause = std::vector<int>;

struct Variant {
  const char* configuration;
  const char* option;
  int value;
};

// Beyond these, members differ in their seed, which shuffles the clauses and the variables.
constexpr std::array variants{
    Variant{"default", "phase", 1}, Variant{"default", "phase", 0},
    Variant{"unsat", "reverse", 1}, Variant{"sat", "reverse", 1},
    Variant{"default", "elim", 0},  Variant{"unsat", "restartint", 100},
    Variant{"sat", "phase", 0},     Variant{"plain", "chrono", 0},
};

/// The variables that a solver has eliminated or replaced. A new clause with one of them would make
/// it take back that simplification.
template <class... Id>
class Witnesses final : public CaDiCaL::WitnessIterator {
 public:
  explicit Witnesses(CaDiCaL::Solver& solver) : marks_(solver.vars() + 1) {
    solver.traverse_witnesses_backward(*this);
  }
  bool contains(int literal) const { return marks_.at(std::abs(literal)); }

 private:
  bool witness(const Clause& /*clause*/, const Clause& literals, Id... /*id*/) override {
    for (const int literal : literals) marks_.at(std::abs(literal)) = true;
    return true;
  }

  std::vector<bool> marks_;
};

// Newer versions of CaDiCaL add a parameter, whose type varies.
template <class... Id>
Witnesses<Id...> witnesses_for(bool (CaDiCaL::WitnessIterator::*)(const Clause&, const Clause&,
                                                                  Id...));
using Eliminated = decltype(witnesses_for(&CaDiCaL::WitnessIterator::witness));

}  // namespace

class Solver::Cadical final : CaDiCaL::Learner, CaDiCaL::Terminator {
 public:
  Cadical(int member, int longest_clause, Listener& listener)
      : longest_clause_(longest_clause), listener_(listener) {
    const Variant& variant = variants.at(member % variants.size());
    solver.configure(variant.configuration);
    solver.set(variant.option, variant.value);
    solver.set("seed", member);
    if (member > 0) {
      solver.set("shuffle", 1);
      solver.set("shufflerandom", 1);
    }
    solver.set("quiet", 1);
    // From 2.2 on it can make up variables, which would mean something else to each member.
    solver.set("factor", 0);
    solver.connect_terminator(this);
    if (longest_clause > 0) solver.connect_learner(this);
  }

  CaDiCaL::Solver solver;

 private:
  bool terminate() override { return listener_.interrupts(); }
  bool learning(int size) override { return size > 0 && size <= longest_clause_; }
  void learn(int literal) override {
    if (literal != 0) return clause_.push_back(literal);
    std::ranges::sort(clause_);
    listener_.learnt(clause_);
    clause_.clear();
  }

  int longest_clause_;
  Listener& listener_;
  Clause clause_;
};

Solver::Solver(const Formula& formula, int member, int longest_clause, Listener& listener)
    : cadical_(std::make_unique<Cadical>(member, longest_clause, listener)),
      variables_(formula.variables) {
  std::vector<std::span<const int>> clauses;
  for (auto next = formula.literals.begin(); next != formula.literals.end();) {
    const auto start = std::exchange(next, std::find(next, formula.literals.end(), 0) + 1);
    clauses.emplace_back(start, next);
  }
  // CaDiCaL's own seed has no effect for the first thousand conflicts.
  if (member > 0) std::ranges::shuffle(clauses, std::mt19937(member));
  for (const auto& clause : clauses) {
    for (const int literal : clause) cadical_->solver.add(literal);
  }
}

Solver::~Solver() = default;

Answer Solver::solve() { return static_cast<Answer>(cadical_->solver.solve()); }

std::uint64_t Solver::import(std::span<const int> literals) {
  CaDiCaL::Solver& solver = cadical_->solver;
  const Eliminated eliminated(solver);
  std::uint64_t count = 0;
  Clause clause;
  bool is_of_use = true;
  for (const int literal : literals) {
    if (literal != 0) {
      const int value = solver.fixed(literal);
      is_of_use &= value < 0 || (value == 0 && !eliminated.contains(literal));
      if (value == 0) clause.push_back(literal);
      continue;
    }
    if (is_of_use) {
      for (const int kept : clause) solver.add(kept);
      solver.add(0);
      ++count;
    }
    clause.clear();
    is_of_use = true;
  }
  return count;
}

Model Solver::model() {
  CaDiCaL::Solver& solver = cadical_->solver;
  Model model;
  for (int variable = 1; variable <= variables_; ++variable) {
    model.push_back(variable <= solver.vars() && solver.val(variable) > 0 ? variable : -variable);
  }
  return model;
}

const char* Solver::version() { return CaDiCaL::Solver::version(); }

}  // namespace sat
