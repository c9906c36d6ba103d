#pragma once

#include "observe/counters.hpp"
#include "observe/log.hpp"
#include "observe/trace.hpp"

namespace skipring::observe {

/// The three ways in which a service shows what it does.
struct Observer {
  Log log;
  std::unique_ptr<Trace> trace{};  ///< null unless one is being written
  Counters counters{};
};

}  // namespace skipring::observe
