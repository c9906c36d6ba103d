#pragma once

#include "protocol/endings/endings.hpp"
#include "protocol/features.hpp"
#include "protocol/proposals/voting.hpp"
#include "protocol/streams/handlers.hpp"
#include "protocol/streams/receiver.hpp"

namespace skipring::protocol {

/// The protocols that run within one view. A change of view stops them, and starts them again.
struct Member {
  Member(Context& context, Receiver::Sink& sink, std::span<Feature* const> all_features,
         std::function<void(const ProposalState&)> resize_decided)
      : sender(context),
        receiver(context, sink),
        handlers(context),
        voting(context, sender, std::move(resize_decided)),
        features(context, sender, all_features),
        endings(context, sender, voting.table(), handlers, features) {}

  Sender sender;
  Receiver receiver;
  Handlers handlers;
  Voting voting;
  Features features;
  Endings endings;
};

}  // namespace skipring::protocol
