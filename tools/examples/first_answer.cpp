// First answer wins: all ranks search, and whoever finds an answer first stops the others.
//
// The puzzle is to find a number whose hash ends in 22 zero bits. Several ranks may find one at the
// same moment; the key makes sure that all accept the same.

#include <skipring/skipring.hpp>

#include <atomic>
#include <cstdint>
#include <iostream>
#include <string>

namespace {

bool solves_puzzle(std::uint64_t number) {
  std::uint64_t hash = number + 1;
  for (int round = 0; round < 3; ++round) hash = (hash ^ (hash >> 29)) * 6364136223846793005U;
  return (hash >> 32) % (1U << 22) == 0;
}

}  // namespace

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  skipring::Decision winner;
  std::atomic<bool> solved = false;

  skipring::Service service(MPI_COMM_WORLD, {.judge =
                                                 [&](const skipring::Proposal& answer) {
                                                   return !solved &&
                                                          solves_puzzle(answer.as<std::uint64_t>());
                                                 },
                                             .on_decision =
                                                 [&](const skipring::Decision& decision) {
                                                   if (!decision.approved()) return;
                                                   winner = decision;
                                                   solved = true;
                                                 }});

  // The search makes no MPI call: the verdicts on other ranks' answers are given beside it.
  const auto stride = static_cast<std::uint64_t>(service.size());
  for (auto number = static_cast<std::uint64_t>(service.rank()); !solved; number += stride) {
    if (!solves_puzzle(number)) continue;
    if (service.submit_proposal(skipring::Payload::of(number), {.key = "answer"})
            .get()
            .approved()) {
      std::cout << "rank " + std::to_string(service.rank()) + " won\n";
    }
  }

  std::cout << "rank " + std::to_string(service.rank()) + " accepts " +
                   std::to_string(winner.as<std::uint64_t>()) + " from rank " +
                   std::to_string(winner.origin()) + "\n";
}
