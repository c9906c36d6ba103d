#pragma once

#include "loader/objects.hpp"

namespace skipring::loader {

/// Keeps the shared objects that call Skipring loaded while it lives. A service has one, since the
/// host may unload the plugin that holds its callbacks.
class Plugins {
 public:
  Plugins();
  Plugins(const Plugins&) = delete;
  Plugins& operator=(const Plugins&) = delete;
  ~Plugins();

  /// From now on none is let go. At exit, a plugin's static service would unload the very code that
  /// is destroying it.
  static void keep_for_good();

 private:
  std::vector<Object> objects_;
};

}  // namespace skipring::loader
