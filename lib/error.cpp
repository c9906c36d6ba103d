#include <skipring/error.hpp>

namespace skipring {

Error::Error(Errc code, const std::string& what) : std::runtime_error(what), code_(code) {}

const char* to_string(Errc code) noexcept {
  switch (code) {
    case Errc::invalid_argument:
      return "invalid_argument";
    case Errc::thread_level:
      return "thread_level";
    case Errc::too_large:
      return "too_large";
    case Errc::closed:
      return "closed";
    case Errc::would_deadlock:
      return "would_deadlock";
    case Errc::aborted:
      return "aborted";
    case Errc::mismatch:
      return "mismatch";
    case Errc::mpi_failure:
      return "mpi_failure";
    case Errc::rank_lost:
      return "rank_lost";
    case Errc::unsupported:
      return "unsupported";
  }
  return "unknown";
}

}  // namespace skipring
