// The MPI calls behind a growth. All block, sleeping wherever MPI offers a way to.
#pragma once

#include "transport/mpi.hpp"
#include "wire/buffer.hpp"

#include <string>
#include <vector>

namespace skipring::transport {

/// Joins one process and the group that it started.
class Link {
 public:
  /// Throws `mpi_failure` if MPI reports that the group cannot start.
  static Link spawn(const std::string& shell_line, const std::string& host, int size);
  static Link to_parent();

  /// To every process of the other side.
  void send(const wire::Slice& bytes);
  /// From the first process of the other side.
  wire::Slice receive();
  /// Collective over both sides. Afterwards neither has to wait for the other to exit.
  void disconnect();

 private:
  explicit Link(MPI_Comm intercomm) : comm_(intercomm) {}

  Communicator comm_;
};

class Port {
 public:
  Port();
  Port(Port&& other) noexcept : name_(std::exchange(other.name_, {})) {}
  ~Port();

  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// Collective over both sides; rank 0 of the low side owns the port. The low side comes first.
Communicator merge_through(const std::string& port, MPI_Comm side, bool high);

std::vector<wire::Slice> allgather(const Communicator& all, const wire::Slice& own);

}  // namespace skipring::transport
