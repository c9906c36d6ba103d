#include "loader/plugins.hpp"

#include <atomic>
#include <tuple>

namespace skipring::loader {
namespace {

std::atomic<bool> kept_for_good = false;

bool is_ours(std::string_view symbol) {
  return symbol.starts_with("skipring_") || symbol.starts_with("_ZN8skipring") ||
         symbol.starts_with("RLO_");
}

}  // namespace

Plugins::Plugins()
    : objects_(objects_where(
          [](const Image& image) { return !image.is_program() && image.imports(is_ours); })) {}

Plugins::~Plugins() {
  if (!kept_for_good) return;
  for (Object& object : objects_) std::ignore = object.handle.release();
}

void Plugins::keep_for_good() { kept_for_good = true; }

}  // namespace skipring::loader
