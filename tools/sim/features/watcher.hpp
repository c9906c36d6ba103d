#pragma once

#include "protocol/feature.hpp"

#include <functional>

namespace skipring::sim {

/// Tells an actor of views and endings. Listed last, it hears of each after the other features.
class Watcher final : public protocol::Feature {
 public:
  std::function<void()> view = [] {};
  std::function<void(protocol::Ending)> ending = [](protocol::Ending) {};

  const char* name() const override { return "watcher"; }
  void on_view(const protocol::ViewChange& /*change*/) override { view(); }
  void on_messages(const protocol::Delivery& /*delivery*/) override {}
  void on_ending(protocol::Ending kind) override { ending(kind); }
};

}  // namespace skipring::sim
