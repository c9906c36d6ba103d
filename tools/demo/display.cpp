#include "display.hpp"

#include <iomanip>
#include <iostream>

namespace tsp {

double Display::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

std::ostream& Display::line() const {
  return std::cout << std::fixed << std::setprecision(2) << std::setw(7) << seconds() << " s  ";
}

void Display::update(const Progress& progress) {
  if (!shown_length_ || progress.best < *shown_length_) {
    shown_length_ = progress.best;
    line() << "rank " << progress.found_by << " found a tour of " << progress.best << '\n';
  }
  if (!progress.bound || seconds() < next_status_) return;
  next_status_ = seconds() + 0.5;
  const double gap = static_cast<double>(progress.best - *progress.bound) /
                     static_cast<double>(std::max<Length>(std::abs(progress.best), 1));
  line() << "the shortest is between " << *progress.bound << " and " << progress.best << "; "
         << progress.open << " subproblems open; gap " << 100 * gap << "%, " << std::setprecision(0)
         << static_cast<double>(progress.nodes) / seconds() << " nodes/s\n";
}

void Display::finish(const Instance& instance, const Solution& solution, int ranks) const {
  if (solution.stopped_by) {
    line() << "stopped by " << *solution.stopped_by << ": a shorter tour may exist\n\n";
  } else {
    line() << "all is quiet: the search is complete\n\n";
  }
  if (solution.earlier.claims > 0) {
    std::cout << "resumed from a save that had searched " << solution.earlier.nodes << " nodes\n";
  }
  for (int rank = 0; rank < ranks; ++rank) {
    const auto found = solution.efforts.find(rank);
    const Effort effort = found == solution.efforts.end() ? Effort{} : found->second;
    std::cout << "rank " << rank << " claimed " << effort.claims << " subproblems and searched "
              << effort.nodes << " nodes\n";
  }
  std::cout << (solution.stopped_by ? "\nBest" : "\nOptimal")
            << " tour length: " << solution.best.length << "\nTour:";
  for (const int city : solution.best.cities) std::cout << ' ' << city + instance.first_label;
  std::cout << '\n';
}

}  // namespace tsp
