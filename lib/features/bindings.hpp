#pragma once

#include "runtime/binding.hpp"

namespace skipring::features {

/// All features of a new service.
runtime::Bindings make_bindings(const runtime::Context& context);

}  // namespace skipring::features
