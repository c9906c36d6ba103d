// The program and the shared libraries that are loaded into this process. Thread-safe.
#pragma once

#include "loader/image.hpp"

#include <memory>
#include <vector>

namespace skipring::loader {

/// Keeps an object loaded, whoever calls dlclose.
struct Object {
  struct Close {
    void operator()(void* handle) const;
  };
  Image image;
  std::unique_ptr<void, Close> handle;
};

/// `wanted` must not call the dynamic linker, and may see an object that is still being loaded.
std::vector<Object> objects_where(const std::function<bool(const Image&)>& wanted);

/// Keeps the object with this copy of the code loaded for good: the shared library, or a plugin
/// that holds the static one.
void stay_loaded();

/// Makes every use of the function `name` that leads to `from` lead to `to`: calls from all
/// objects, those loaded later too, and dlsym. Addresses that a program has copied stay as they
/// are.
void redirect(const char* name, void* from, void* to);

}  // namespace skipring::loader
