// The drain over a service.
#include "bookmark/layer.hpp"

namespace skipring::bookmark {
namespace {

/// The members of a service, on a communicator that is Skipring's own.
class ServiceComm {
 public:
  explicit ServiceComm(Service& service) : comm_(service.make_comm()) {
    MPI_Comm_set_name(comm_, "skipring");
    PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  }
  ServiceComm(const ServiceComm&) = delete;
  ServiceComm& operator=(const ServiceComm&) = delete;
  ~ServiceComm() { MPI_Comm_free(&comm_); }

  MPI_Comm get() const { return comm_; }

 private:
  MPI_Comm comm_;
};

}  // namespace

Held drain(Service& service, DrainOptions options) {
  layer().require_running();
  service.quiesce().get();
  const ServiceComm members(service);
  return drain(members.get(), options);
}

}  // namespace skipring::bookmark
