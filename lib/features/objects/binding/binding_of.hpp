#pragma once

#include "runtime/access.hpp"
#include "runtime/core.hpp"

namespace skipring::features::objects {

/// The service's binding of that type. It stays valid even if the service is destroyed first.
template <class Binding>
std::shared_ptr<Binding> binding_of(const Service& service) {
  const std::shared_ptr<detail::Core>& core = detail::Access::core(service);
  return {core, &core->parts().binding<Binding>()};
}

}  // namespace skipring::features::objects
