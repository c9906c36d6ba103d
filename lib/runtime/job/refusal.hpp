// How one rank's failure in a service's construction becomes an Error on all of them.
#pragma once

#include <skipring/error.hpp>

#include "transport/mpi.hpp"

#include <array>
#include <optional>

namespace skipring::runtime {

/// Why a rank cannot have the service. It takes no memory from the heap, which may be what failed.
struct Refusal {
  Errc own_code = Errc::aborted;
  Errc others_code = Errc::aborted;
  std::array<char, 2048> text{};

  /// Inside a catch block. An Error keeps its code on this rank, and has `others_code` elsewhere,
  /// if that is given.
  static Refusal of_current_exception(std::optional<Errc> others_code) noexcept;
  std::string cause() const { return text.data(); }
};

template <class Step>
std::optional<Refusal> attempt(Step step,
                               std::optional<Errc> others_code = Errc::aborted) noexcept {
  try {
    step();
    return std::nullopt;
  } catch (...) {
    return Refusal::of_current_exception(others_code);
  }
}

/// Collective, once all ranks know that one of them refuses. Each throws its own refusal, or else
/// that of the lowest rank.
[[noreturn]] void throw_refusal(const transport::Communicator& comm,
                                const std::optional<Refusal>& own);

}  // namespace skipring::runtime
