#pragma once

#include "protocol/endings.hpp"
#include "protocol/receiver.hpp"
#include "protocol/voting.hpp"

namespace skipring::protocol {

/// The protocols that run within one view. A change of view stops them, and starts them again.
struct Member {
  Member(Context& context, std::function<void(const Case&)> resize_decided)
      : sender(context),
        receiver(context),
        voting(context, sender, std::move(resize_decided)),
        endings(context, sender, voting.docket()) {}

  Sender sender;
  Receiver receiver;
  Voting voting;
  Endings endings;
};

}  // namespace skipring::protocol
