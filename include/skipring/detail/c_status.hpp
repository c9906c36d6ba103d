// How the C functions of Skipring's libraries fail, so that they share skipring_last_error().
#pragma once

#include <skipring/skipring.h>

namespace skipring::c {

/// Turns the exception being handled into a status and this thread's last error.
SKIPRING_API skipring_status report_exception(const char* function) noexcept;

/// Runs the body of the C function named `function`; no exception leaves it.
template <class Body>
skipring_status guarded(const char* function, Body body) noexcept {
  try {
    body();
    return SKIPRING_OK;
  } catch (...) {
    return report_exception(function);
  }
}

}  // namespace skipring::c
