// skipring._native: the library over bytes. The package's Python code gives it its face.
#include "results.hpp"
#include "service.hpp"

namespace skipring::python {
namespace {

nb::handle imported(const char* module, const char* name) {
  return nb::object(nb::module_::import_(module).attr(name)).release();
}

void raise_in_python(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised = imports.make_error(to_string(error.code()), str_of(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

nb::str built_for() {
#if defined(OPEN_MPI)
  return nb::str("Open MPI v{}.{}.{}")
      .format(OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION);
#elif defined(MPICH_VERSION)
  return nb::str("MPICH " MPICH_VERSION);
#else
  return nb::str("an MPI {}.{}").format(MPI_VERSION, MPI_SUBVERSION);
#endif
}

nb::str library_version() {
  // The name may be bound to another MPI than that of the header, with a longer text.
  std::string text(1 << 16, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return str_of(text.c_str());
}

nb::handle before_finalize;

void adopt_mpi(nb::handle function) {
  before_finalize = function.inc_ref();
  embedding::adopt_mpi([] {
    if (Py_IsInitialized() == 0) return;  // at exit, when it has run already
    const Gil gil;
    if (!nb::steal(PyObject_CallNoArgs(before_finalize.ptr()))) PyErr_Print();
  });
}

void bind_process(nb::module_& module) {
  module.def("built_for", built_for);
  module.def("library_version", library_version);
  module.def("adopt_mpi", adopt_mpi);
  module.def("shut_down_services", [] {
    Wait(Wait::Exit::abort_job, nullptr).run_without_gil(embedding::shut_down_services);
  });
  module.def("abort_job", [](const std::string& why, int status) { abort_job(why, status); });
  module.def("give_up",
             [](const std::string& why, int status) { embedding::give_up(why, status); });
}

}  // namespace
}  // namespace skipring::python

NB_MODULE(_native, module) {
  using namespace skipring::python;
  nb::set_leak_warnings(false);  // daemon threads keep their objects, and that is no fault
  imports = {
      .loads = imported("pickle", "loads"),
      .make_error = imported("skipring._errors", "make_error"),
      .note_exception = imported("skipring._errors", "note_exception"),
      .log_line = imported("skipring._errors", "log_line"),
      .proposal = imported("skipring._records", "Proposal"),
      .decision = imported("skipring._records", "Decision"),
      .view = imported("skipring._records", "View"),
      .main_thread = nb::cast<unsigned long>(imported("threading", "main_thread")().attr("ident")),
  };
  nb::register_exception_translator(raise_in_python);
  module.attr("version") = SKIPRING_VERSION;
  bind_process(module);
  bind_results(module);
  bind_service(module);
  bind_collectives(module);
  bind_toolkit(module);
  bind_pool(module);
}
