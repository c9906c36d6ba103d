#pragma once

#include <skipring/toolkit/objects.h>
#include <skipring/toolkit/stop.hpp>

/// A pool takes one too.
struct skipring_stop : skipring::Stop {
  using Stop::Stop;
};
