#pragma once

#include <skipring/detail/export.h>

#include <string_view>

namespace skipring {

/// Starts MPI with MPI_THREAD_MULTIPLE, and finalizes it. A program may do both itself instead;
/// if MPI is already running, the Environment leaves finalizing to whoever started it.
///
/// The destructor aborts the whole job if an exception unwinds it, or if a service failed and this
/// rank never saw that as an exception: else the other ranks could wait for ever.
class SKIPRING_API Environment {
 public:
  Environment();
  Environment(int& argc, char**& argv);
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  ~Environment();

 private:
  Environment(int* argc, char*** argv);

  int exceptions_at_start_;
  bool started_mpi_ = false;
};

/// Prints `reason` and ends every process of the job, whatever they are doing. Any thread may call
/// it, in a callback too. A status outside 1 to 255 becomes 1.
[[noreturn]] SKIPRING_API void abort_job(std::string_view reason, int status = 1) noexcept;

}  // namespace skipring
