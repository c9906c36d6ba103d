#pragma once

#include <functional>
#include <thread>

namespace skipring::runtime {

/// Starts a named thread on which none of the application's signal handlers can run.
std::thread start_thread(const char* name, std::function<void()> body);

}  // namespace skipring::runtime
