#include <skipring/skipring.hpp>

#include <iostream>

#ifdef CEREAL_MACROS_HPP_
#error "only <skipring/toolkit.hpp> may need cereal"
#endif

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  bool taken = false;
  skipring::Service service(
      MPI_COMM_WORLD, {.judge = [&](const skipring::Proposal&) { return !taken; },
                       .on_decision = [&](const skipring::Decision& d) { taken |= d.approved(); }});
  const bool won = service.submit_proposal("mine", {.key = "prize"}).get().approved();
  service.send(0, skipring::Payload::of(won ? 1 : 0));

  int claims = 0, winners = 0;
  while (const auto message = service.inbox().pop_until_quiet()) {
    ++claims;
    winners += message->as<int>();
  }
  if (service.rank() == 0) std::cout << "C++: " << claims << " claims, " << winners << " winner\n";

  // The exception's type must match across the library's boundary.
  try {
    service.send(-1, "nobody");
  } catch (const skipring::Error& error) {
    return error.code() == skipring::Errc::invalid_argument ? 0 : 1;
  }
  return 1;
}
