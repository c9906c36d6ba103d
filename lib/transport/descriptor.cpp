#include "transport/descriptor.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace skipring::transport {

int inherited_descriptor(const char* variable, mode_t kind) {
  const char* text = std::getenv(variable);
  const int descriptor = text == nullptr ? -1 : std::atoi(text);
  struct stat status{};
  const bool usable = descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 &&
                      (status.st_mode & S_IFMT) == kind;
  return usable ? descriptor : -1;
}

void write_line(int descriptor, const std::string& words) {
  const std::string line = words + '\n';
  while (descriptor >= 0 && write(descriptor, line.data(), line.size()) < 0 && errno == EINTR) {
  }
}

}  // namespace skipring::transport
