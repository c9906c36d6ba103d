#pragma once

#include "runtime/promises.hpp"
#include "runtime/quiet_rounds.hpp"

namespace skipring::runtime {

/// What the hosts of the protocols and the bindings of the features work with.
struct Context {
  const Options& options;
  const Settings& settings;
  Gate& gate;
  observe::Observer& observer;
  Callbacks& callbacks;
  Promises& promises;
  QuietRounds& quiet_rounds;

  /// Throws `too_large` for a payload over Tuning::max_message_bytes.
  void check_size(std::size_t bytes) const {
    if (bytes > settings.max_message_bytes) [[unlikely]] {
      throw_too_large(bytes, settings);
    }
  }
};

}  // namespace skipring::runtime
