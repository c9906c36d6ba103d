// Small tools over MPI that know nothing of the layer's state.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

// Open MPI 5 has most calls of MPI 4, though not the large-count ones, and still says 3.1.
#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define SKIPRING_HAS_MPI4_CALLS
#endif

namespace skipring::bookmark {

/// Where a receive puts its data.
struct Destination {
  void* data = nullptr;
  MPI_Count count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

/// Where a send takes its data from.
struct Source {
  const void* data;
  MPI_Count count;
  MPI_Datatype type;
};

/// Throws `mpi_failure` unless `code` is MPI_SUCCESS.
void check(int code, const char* call);
bool is_truncation(int code);
/// Passes a code other than MPI_SUCCESS to the communicator's error handler. Returns the code.
int report(MPI_Comm comm, int code);

/// Makes `status` that of a message of `bytes` bytes. Leaves MPI_ERROR alone, as MPI does.
void describe(MPI_Status& status, int source, int tag, MPI_Count bytes);
MPI_Count bytes_in(const MPI_Status& status);

/// A request that is complete from the start. Unlike one on MPI_PROC_NULL, its handle is unique.
MPI_Request completed_request();

/// Owns a derived datatype, or merely names a predefined one.
class Datatype {
 public:
  /// Equivalent to `type`, and valid even after the application frees that.
  static std::unique_ptr<Datatype> keep(MPI_Datatype type);

  Datatype(MPI_Datatype type, bool owned);
  Datatype(const Datatype&) = delete;
  Datatype& operator=(const Datatype&) = delete;
  ~Datatype();

  MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_;
  bool owned_;
};

/// A count and a datatype for packed data of any size, 2 GiB and more included.
class Packed {
 public:
  explicit Packed(std::size_t bytes);
  int count() const { return count_; }
  MPI_Datatype type() const { return large_ ? large_->get() : MPI_PACKED; }

 private:
  int count_ = 1;
  std::unique_ptr<Datatype> large_;
};

/// Packs and unpacks by a message to this process. MPI_Unpack cannot stop inside a datatype, as a
/// receive of a short message does. Both calls return MPI's code and call no handler. Thread-safe.
class Loopback {
 public:
  void open();
  void close();
  int pack(const Source& from, std::vector<std::byte>& to);
  /// Unpacks as much as fits, and says in `copied` how many bytes that was.
  int unpack(std::span<const std::byte> from, const Destination& to, MPI_Count& copied);

 private:
  int copy(const Source& from, const Destination& to);

  std::mutex mutex_;
  MPI_Comm comm_ = MPI_COMM_NULL;
};

/// Checksums and identities are stored, so this function is part of the saved format.
std::uint64_t hash(std::span<const std::byte> bytes, std::uint64_t seed = 0);

}  // namespace skipring::bookmark
