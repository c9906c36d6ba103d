#pragma once

#include "protocol/records.hpp"
#include "wire/frame.hpp"

namespace skipring::observe {

/// What a record is, for people.
struct RecordSummary {
  std::string name{};
  std::optional<protocol::StreamId> stream{};
  std::uint64_t position = 0;
  std::uint64_t messages = 0;
  std::optional<ProposalId> proposal{};
};

/// `features` names the features' channels, in order.
RecordSummary summarize(const wire::Record& record, const wire::Frame& frame,
                        std::span<const char* const> features);

}  // namespace skipring::observe
