#include "runtime/job/services.hpp"

#include "runtime/core.hpp"
#include "runtime/job/process_end.hpp"

#include <pthread.h>

namespace skipring::runtime {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<detail::Core*> services;  // in the order of construction
  const detail::Core* manager = nullptr;
  std::vector<std::shared_ptr<detail::Core>> kept;
};

// Never destroyed: a static service may outlive other statics.
Registry& registry() {
  static Registry* const instance = [] {
    const auto in_child = [] {
      in_forked_child = true;
      for (detail::Core* core : registry().services)
        core->gate().status.advance(Status::Phase::forked);
      registry().mutex.unlock();
    };
    pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); }, in_child);
    return std::make_unique<Registry>().release();
  }();
  return *instance;
}

}  // namespace

void watch_forks() { registry(); }

void register_service(detail::Core& core) {
  watch_process_end();
  const std::lock_guard lock(registry().mutex);
  registry().services.push_back(&core);
}

void unregister_service(detail::Core& core) {
  const std::lock_guard lock(registry().mutex);
  std::erase(registry().services, &core);
  if (registry().manager == &core) registry().manager = nullptr;
}

void keep_for_ever(std::shared_ptr<detail::Core> core) {
  const std::lock_guard lock(registry().mutex);
  registry().kept.push_back(std::move(core));
}

bool has_services() {
  const std::lock_guard lock(registry().mutex);
  return !registry().services.empty();
}

void shut_down_services() {
  loader::Plugins::keep_for_good();
  std::vector<std::shared_ptr<detail::Core>> left;
  {
    const std::lock_guard lock(registry().mutex);
    for (detail::Core* core : registry().services) left.push_back(core->shared_from_this());
  }
  // All begin at once, so that their order cannot matter.
  for (const auto& core : left) core->begin_shutdown();
  for (auto core = left.rbegin(); core != left.rend(); ++core) (*core)->shut_down_quietly();
}

void check_may_manage_processes(const detail::Core* core) {
  if (!has_environment()) {
    throw Error(Errc::unsupported,
                "survive_failures, spares and resize() decide how the process ends: let a "
                "skipring::Environment start MPI");
  }
  const std::lock_guard lock(registry().mutex);
  if (registry().manager != nullptr && registry().manager != core) {
    throw Error(Errc::unsupported,
                "survive_failures, spares and resize() serve one service per process, and another "
                "service uses them: shut that one down first");
  }
}

void manage_processes(const detail::Core& core) {
  const std::lock_guard lock(registry().mutex);
  registry().manager = &core;
}

}  // namespace skipring::runtime
