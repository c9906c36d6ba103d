#pragma once

#include "bridge.hpp"

namespace skipring::python {

/// A Service that its callbacks can reach before its constructor has returned. The package shuts it
/// down before it lets go of it.
class ServiceSlot {
 public:
  ServiceSlot() {}  // NOLINT(modernize-use-equals-default): it must leave the union alone
  ServiceSlot(const ServiceSlot&) = delete;
  ServiceSlot& operator=(const ServiceSlot&) = delete;
  ~ServiceSlot();

  void start(int comm, nb::handle make_keywords);
  Service& get();
  bool is_there() const { return is_there_; }
  bool is_current() const { return &Service::current() == &service_; }

 private:
  union {
    Service service_;
  };
  bool is_there_ = false;  // guarded by the GIL
};

void bind_service(nb::module_& module);
void bind_collectives(nb::module_& module);
void bind_toolkit(nb::module_& module);
void bind_pool(nb::module_& module);

}  // namespace skipring::python
