#include "transport/spawn/link.hpp"

#include <skipring/error.hpp>

#include <array>
#include <memory>
#include <numeric>

namespace skipring::transport {
namespace {

constexpr int link_tag = 0;

}  // namespace

Link Link::spawn(const std::string& shell_line, const std::string& host, int size) {
  MPI_Info info = MPI_INFO_NULL;
  check(MPI_Info_create(&info), "MPI_Info_create");
  const std::unique_ptr<MPI_Info, int (*)(MPI_Info*)> info_owner(&info, MPI_Info_free);
  if (!host.empty()) check(MPI_Info_set(info, "host", host.c_str()), "MPI_Info_set");

  std::string flag = "-c";
  std::string line = shell_line;
  std::array<char*, 3> arguments{flag.data(), line.data(), nullptr};
  const Communicator self = Communicator::duplicate(MPI_COMM_SELF);
  MPI_Comm intercomm = MPI_COMM_NULL;
  try {
    check(MPI_Comm_spawn("/bin/sh", arguments.data(), size, info, 0, self.get(), &intercomm,
                         MPI_ERRCODES_IGNORE),
          "MPI_Comm_spawn");
  } catch (const Error& error) {
    throw Error(Errc::mpi_failure,
                "cannot start " + std::to_string(size) + " process(es)" +
                    (host.empty() ? "" : " on '" + host + "'") +
                    "; check Options::spawn and the job's free slots: " + error.what());
  }
  return Link(intercomm);
}

Link Link::to_parent() {
  MPI_Comm parent = MPI_COMM_NULL;
  check(MPI_Comm_get_parent(&parent), "MPI_Comm_get_parent");
  return Link(parent);
}

void Link::send(const wire::Slice& bytes) {
  int size = 0;
  check(MPI_Comm_remote_size(comm_.get(), &size), "MPI_Comm_remote_size");
  std::vector<MPI_Request> requests(size);
  for (int to = 0; to < size; ++to) {
    check(MPI_Isend(bytes.bytes().data(), static_cast<int>(bytes.size()), MPI_BYTE, to, link_tag,
                    comm_.get(), &requests[to]),
          "MPI_Isend");
  }
  for (MPI_Request& request : requests) wait_asleep(request, "MPI_Isend");
}

wire::Slice Link::receive() {
  const int size = *await_message(comm_.get(), 0, link_tag, [] { return false; });
  wire::Block block(size);
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Irecv(block.data(), size, MPI_BYTE, 0, link_tag, comm_.get(), &request), "MPI_Irecv");
  wait_asleep(request, "MPI_Irecv");
  return block.slice(0, size);
}

void Link::disconnect() {
  MPI_Comm comm = comm_.release();
  check(MPI_Comm_disconnect(&comm), "MPI_Comm_disconnect");
}

Port::Port() {
  // MPI's versions differ in which of these reports the errors of a call without a communicator.
  const ErrorsReturned world(MPI_COMM_WORLD);
  const ErrorsReturned self(MPI_COMM_SELF);
  std::array<char, MPI_MAX_PORT_NAME> name{};
  check(MPI_Open_port(MPI_INFO_NULL, name.data()), "MPI_Open_port");
  name_ = name.data();
}

Port::~Port() {
  if (!name_.empty()) MPI_Close_port(name_.c_str());
}

Communicator merge_through(const std::string& port, MPI_Comm side, bool high) {
  MPI_Comm intercomm = MPI_COMM_NULL;
  if (high) {
    check(MPI_Comm_connect(port.c_str(), MPI_INFO_NULL, 0, side, &intercomm), "MPI_Comm_connect");
  } else {
    check(MPI_Comm_accept(port.c_str(), MPI_INFO_NULL, 0, side, &intercomm), "MPI_Comm_accept");
  }
  const Communicator both(intercomm);
  MPI_Comm merged = MPI_COMM_NULL;
  check(MPI_Intercomm_merge(both.get(), high ? 1 : 0, &merged), "MPI_Intercomm_merge");
  return Communicator(merged);
}

std::vector<wire::Slice> allgather(const Communicator& all, const wire::Slice& own) {
  const MPI_Comm comm = all.get();
  const int count = all.size();
  const int own_size = static_cast<int>(own.size());
  const std::vector<int> sizes = all.allgather(own_size);

  std::vector<int> offsets(count);
  std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
  wire::Block block(offsets.back() + sizes.back());
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallgatherv(own.bytes().data(), own_size, MPI_BYTE, block.data(), sizes.data(),
                        offsets.data(), MPI_BYTE, comm, &request),
        "MPI_Iallgatherv");
  wait_asleep(request, "MPI_Iallgatherv");

  std::vector<wire::Slice> parts;
  parts.reserve(count);
  for (int rank = 0; rank < count; ++rank) parts.push_back(block.slice(offsets[rank], sizes[rank]));
  return parts;
}

}  // namespace skipring::transport
