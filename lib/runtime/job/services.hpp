// The services that are alive in this process. All of it is thread-safe.
#pragma once

#include <skipring/service.hpp>

namespace skipring::runtime {

/// From now on, the child of a fork refuses to use its parent's services.
void watch_forks();

void register_service(detail::Core& core);
void unregister_service(detail::Core& core);
/// For a service that is destroyed without being shut down.
void keep_for_ever(std::shared_ptr<detail::Core> core);
bool has_services();
void shut_down_services();

/// Spares, survival and resizing decide how the process ends, so they need an Environment and
/// serve one service. Throws `unsupported` unless `core`, or a new service, may be that one.
void check_may_manage_processes(const detail::Core* core);
void manage_processes(const detail::Core& core);

}  // namespace skipring::runtime
