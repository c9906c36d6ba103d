#pragma once

#include "bridge.hpp"

namespace skipring::python {

/// From the package's table of a service's keywords, which must outlive the service's threads.
Options options_of(const nb::dict& keywords);

}  // namespace skipring::python
