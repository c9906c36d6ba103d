#pragma once

#include "features/remote/remotes.hpp"
#include "runtime/context.hpp"

namespace skipring::features::remote {

/// What the endpoints of one service share. The progress thread owns it, but for the context and
/// for reading the counters.
struct Shared {
  const runtime::Context context;
  Remotes remotes;
  observe::Counter made{}, served{}, open{};
};

}  // namespace skipring::features::remote
