#pragma once

#include "runtime/binding.hpp"
#include "runtime/hosts/endings.hpp"
#include "runtime/hosts/messages.hpp"
#include "runtime/hosts/proposals.hpp"
#include "runtime/hosts/views.hpp"
#include "runtime/job/setup.hpp"

namespace skipring::runtime {

template <class T>
bool is_a(const Binding& binding) {
  return typeid(binding) == typeid(T);
}

/// Wires the protocols of one service to their hosts and its features. None of them knows of this.
struct Parts {
  /// `owner` keeps the next four arguments alive, and this object.
  Parts(const std::shared_ptr<void>& owner, const Options& options, const Settings& settings,
        Gate& gate, observe::Observer& observer, Setup setup, MakeBindings make_bindings);

  /// The service's binding of that type.
  template <std::derived_from<Binding> T>
  T& binding() const {
    // It has the same place in every service. Relaxed: all threads would find the same.
    static constinit std::atomic<std::size_t> known_place = 0;
    std::size_t place = known_place.load(std::memory_order_relaxed);
    while (!is_a<T>(*bindings.at(place))) known_place.store(++place, std::memory_order_relaxed);
    return static_cast<T&>(*bindings[place]);
  }

  Callbacks callbacks;
  Promises promises;
  QuietRounds quiet_rounds;
  const Context context;

  Spawner spawner;
  Links links;
  Messages messages;
  Proposals proposals;
  Endings endings;
  Views views;
  const Bindings bindings;
  protocol::Node node;  // the others only note its address until it is constructed
};

}  // namespace skipring::runtime
