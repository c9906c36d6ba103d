// The network of a rank that has left stays open until the others close theirs. Thread-safe.
#pragma once

#include "transport/network.hpp"

namespace skipring::runtime {

void linger(std::unique_ptr<transport::Network> network);
/// Returns once all such networks have closed.
void await_lingerers();

}  // namespace skipring::runtime
