#pragma once

#include "formula.hpp"

#include <cstdint>
#include <memory>

namespace sat {

/// The values are the SAT competition's exit codes.
enum class Answer { unknown = 0, satisfiable = 10, unsatisfiable = 20 };

/// One CaDiCaL of a portfolio. One thread owns it.
class Solver {
 public:
  /// Called from inside solve().
  class Listener {
   public:
    /// A clause that follows from the formula, with its literals in order.
    virtual void learnt(std::span<const int> clause) = 0;
    /// Asked every few conflicts.
    virtual bool interrupts() = 0;

   protected:
    ~Listener() = default;
  };

  /// Each `member` of the portfolio searches in another way; 0 is CaDiCaL as it comes. The listener
  /// hears of learnt clauses with up to `longest_clause` literals.
  Solver(const Formula& formula, int member, int longest_clause, Listener& listener);
  ~Solver();

  /// Unknown if the listener interrupts. The next call goes on with all that has been learnt.
  Answer solve();
  /// Adds those of another solver's clauses that are of use here, and returns their number. A 0
  /// ends each.
  std::uint64_t import(std::span<const int> literals);
  /// After `satisfiable`.
  Model model();

  static const char* version();

 private:
  class Cadical;
  std::unique_ptr<Cadical> cadical_;
  int variables_;
};

}  // namespace sat
