// What the library hands to Python: contents, records, futures and inboxes.
#pragma once

#include "bridge.hpp"

namespace skipring::python {

nb::object to_python(const Content& content);
nb::object to_python(const Message& message);
nb::object to_python(const Proposal& proposal);
nb::object to_python(const Decision& decision);
nb::object to_python(const View& view);
nb::object to_python(const std::vector<Content>& contents);

/// A future of any type.
class Pending : public detail::FutureBase {
 public:
  Pending(Future<void> future)
      : FutureBase(std::move(future)), convert_([](const void*) { return nb::none(); }) {}
  template <class T>
  Pending(Future<T> future)
      : FutureBase(std::move(future)),
        convert_([](const void* value) { return to_python(*static_cast<const T*>(value)); }) {}

  nb::object get() const { return convert_(value()); }
  void then(nb::handle function) const;

 private:
  nb::object (*convert_)(const void*);
};

void bind_results(nb::module_& module);

}  // namespace skipring::python
