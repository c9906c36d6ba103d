#include "bookmark/mpi_support.hpp"

#include <skipring/error.hpp>

#define XXH_NO_XXH3
#include <xxhash.h>

#include <algorithm>
#include <climits>
#include <string>

namespace skipring::bookmark {

void check(int code, const char* call) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  PMPI_Error_string(code, text, &length);
  throw Error(Errc::mpi_failure, std::string(call) + " failed: " + text);
}

bool is_truncation(int code) {
  int kind = MPI_SUCCESS;
  PMPI_Error_class(code, &kind);
  return kind == MPI_ERR_TRUNCATE;
}

int report(MPI_Comm comm, int code) {
  if (code != MPI_SUCCESS) PMPI_Comm_call_errhandler(comm, code);
  return code;
}

void describe(MPI_Status& status, int source, int tag, MPI_Count bytes) {
  status.MPI_SOURCE = source;
  status.MPI_TAG = tag;
  // MPICH and Open MPI both keep a size in bytes, from which they count in any datatype.
  PMPI_Status_set_elements_x(&status, MPI_BYTE, bytes);
  PMPI_Status_set_cancelled(&status, 0);
}

MPI_Count bytes_in(const MPI_Status& status) {
  MPI_Count bytes = 0;
  PMPI_Get_elements_x(&status, MPI_BYTE, &bytes);
  return bytes;
}

MPI_Request completed_request() {
  const auto query = [](void*, MPI_Status* status) {
    describe(*status, MPI_UNDEFINED, MPI_UNDEFINED, 0);
    status->MPI_ERROR = MPI_SUCCESS;
    return int{MPI_SUCCESS};
  };
  const auto release = [](void*) { return int{MPI_SUCCESS}; };
  const auto cancel = [](void*, int) { return int{MPI_SUCCESS}; };
  MPI_Request request = MPI_REQUEST_NULL;
  check(PMPI_Grequest_start(query, release, cancel, nullptr, &request), "MPI_Grequest_start");
  PMPI_Grequest_complete(request);
  return request;
}

std::unique_ptr<Datatype> Datatype::keep(MPI_Datatype type) {
  int combiner = MPI_COMBINER_NAMED;
#if MPI_VERSION >= 4
  MPI_Count sizes[4];
  PMPI_Type_get_envelope_c(type, &sizes[0], &sizes[1], &sizes[2], &sizes[3], &combiner);
#else
  int sizes[3];
  PMPI_Type_get_envelope(type, &sizes[0], &sizes[1], &sizes[2], &combiner);
#endif
  if (combiner == MPI_COMBINER_NAMED) return std::make_unique<Datatype>(type, false);
  // MPI_Type_dup would run the application's attribute callbacks.
  MPI_Datatype copy = MPI_DATATYPE_NULL;
  check(PMPI_Type_contiguous(1, type, &copy), "MPI_Type_contiguous");
  return std::make_unique<Datatype>(copy, true);
}

Datatype::Datatype(MPI_Datatype type, bool owned) : type_(type), owned_(owned) {
  if (owned_) PMPI_Type_commit(&type_);
}

Datatype::~Datatype() {
  if (owned_) PMPI_Type_free(&type_);
}

Packed::Packed(std::size_t bytes) {
  if (bytes <= INT_MAX) {
    count_ = static_cast<int>(bytes);
    return;
  }
  constexpr std::size_t block_bytes = std::size_t{1} << 30;
  std::vector<int> lengths;
  std::vector<MPI_Aint> offsets;
  for (std::size_t offset = 0; offset < bytes; offset += block_bytes) {
    lengths.push_back(static_cast<int>(std::min(block_bytes, bytes - offset)));
    offsets.push_back(static_cast<MPI_Aint>(offset));
  }
  MPI_Datatype type = MPI_DATATYPE_NULL;
  check(PMPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(), offsets.data(),
                                  MPI_PACKED, &type),
        "MPI_Type_create_hindexed");
  large_ = std::make_unique<Datatype>(type, true);
}

void Loopback::open() {
  check(PMPI_Comm_dup(MPI_COMM_SELF, &comm_), "MPI_Comm_dup");
  PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
}

void Loopback::close() { PMPI_Comm_free(&comm_); }

int Loopback::pack(const Source& from, std::vector<std::byte>& to) {
  if (from.count < 0) return MPI_ERR_COUNT;
  if (from.type == MPI_DATATYPE_NULL) return MPI_ERR_TYPE;
  MPI_Count item_bytes = 0;
  if (const int code = PMPI_Type_size_x(from.type, &item_bytes); code != MPI_SUCCESS) return code;
  to.resize(static_cast<std::size_t>(item_bytes * from.count));
  const Packed packed(to.size());
  return copy(from, {to.data(), packed.count(), packed.type()});
}

int Loopback::unpack(std::span<const std::byte> from, const Destination& to, MPI_Count& copied) {
  if (to.count < 0) return MPI_ERR_COUNT;
  if (to.type == MPI_DATATYPE_NULL) return MPI_ERR_TYPE;
  MPI_Count item_bytes = 0;
  if (const int code = PMPI_Type_size_x(to.type, &item_bytes); code != MPI_SUCCESS) return code;
  copied = std::min(item_bytes * to.count, static_cast<MPI_Count>(from.size()));
  const Packed packed(static_cast<std::size_t>(copied));
  return copy({from.data(), packed.count(), packed.type()}, to);
}

int Loopback::copy(const Source& from, const Destination& to) {
  const std::lock_guard lock(mutex_);
#if MPI_VERSION >= 4
  return PMPI_Sendrecv_c(from.data, from.count, from.type, 0, 0, to.data, to.count, to.type, 0, 0,
                         comm_, MPI_STATUS_IGNORE);
#else
  return PMPI_Sendrecv(from.data, static_cast<int>(from.count), from.type, 0, 0, to.data,
                       static_cast<int>(to.count), to.type, 0, 0, comm_, MPI_STATUS_IGNORE);
#endif
}

std::uint64_t hash(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

}  // namespace skipring::bookmark
