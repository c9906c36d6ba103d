#include "scenario.hpp"

#include "process.hpp"

namespace skipring::sim {

Actor::Actor(World& world, int process)
    : world_(world), process_(process), standing_(world.audit.of(process)) {}

void Actor::post(Time delay, Action action) {
  world_.process(process_).post(delay, std::move(action));
}

void Actor::post_callback(Action action) {
  world_.process(process_).post_callback(std::move(action));
}

void Actor::wait_until(const char* doing, std::function<bool()> condition) {
  world_.process(process_).application().wait_until(doing, std::move(condition));
}

void Actor::wake() { world_.process(process_).application().wake(); }

}  // namespace skipring::sim
