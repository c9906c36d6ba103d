#pragma once

#include <skipring/detail/export.h>

#include <stdexcept>
#include <string>

namespace skipring {

/// The kinds of error. The service stays usable unless a kind says otherwise.
enum class Errc {
  invalid_argument,  ///< a value is out of range or malformed
  thread_level,      ///< MPI is not running with MPI_THREAD_MULTIPLE
  too_large,         ///< a payload is over Tuning::max_message_bytes
  closed,            ///< the service is shut down, or this rank has left it
  would_deadlock,    ///< a callback tried to wait
  aborted,           ///< the service has failed on all ranks; the text names the rank at fault
  mismatch,          ///< ranks disagree where they must agree
  mpi_failure,       ///< MPI returned an error
  rank_lost,         ///< a rank that is needed is gone, or this rank has been excluded
  unsupported,       ///< this MPI, or the way the job was started, cannot do it
};

/// The one exception type of the library.
class SKIPRING_API Error : public std::runtime_error {
 public:
  Error(Errc code, const std::string& what);
  Errc code() const noexcept { return code_; }

 private:
  Errc code_;
};

/// The enumerator's name, such as "too_large".
SKIPRING_API const char* to_string(Errc code) noexcept;

}  // namespace skipring
