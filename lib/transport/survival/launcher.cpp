#include "transport/survival/launcher.hpp"

#include "transport/descriptor.hpp"

namespace skipring::transport {
namespace {

int launcher_descriptor() {
  static const int descriptor = inherited_descriptor("SKIPRING_LAUNCH_FD", S_IFIFO);
  return descriptor;
}

}  // namespace

bool launched_to_survive() { return launcher_descriptor() >= 0; }

void tell_launcher(Standing standing) {
  switch (standing) {
    case Standing::survive:
      return write_line(launcher_descriptor(), "survive");
    case Standing::excluded:
      return write_line(launcher_descriptor(), "excluded");
    case Standing::left:
      return write_line(launcher_descriptor(), "left");
    case Standing::finished:
      return write_line(launcher_descriptor(), "finished");
  }
}

void tell_launcher_rank(int rank) {
  write_line(launcher_descriptor(), "rank " + std::to_string(rank));
}

Fragility::Fragility() { write_line(launcher_descriptor(), "fragile"); }
Fragility::~Fragility() { write_line(launcher_descriptor(), "sturdy"); }

}  // namespace skipring::transport
