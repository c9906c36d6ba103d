#include "bridge.hpp"

#include <unistd.h>

#include <cstring>

namespace skipring::python {
namespace {

constinit thread_local Wait* innermost_wait = nullptr;

/// Leaves the library; the Wait has the Python exception.
struct Interrupted {};

/// A thread of the library is one and the same Python thread in all of its callbacks.
class AdoptedThread {
 public:
  AdoptedThread() {
    PyGILState_Ensure();
    PyEval_SaveThread();
  }
  AdoptedThread(const AdoptedThread&) = delete;
  AdoptedThread& operator=(const AdoptedThread&) = delete;
  ~AdoptedThread() {
    if (Py_IsInitialized() == 0) return;
    PyGILState_Ensure();  // which it has already, if a callback is calling exit()
    PyGILState_Release(PyGILState_LOCKED);
    PyGILState_Release(PyGILState_UNLOCKED);
  }
};

}  // namespace

Gil::Gil() {
  if (PyGILState_GetThisThreadState() == nullptr) {
    thread_local const AdoptedThread adopted;
  }
  state_ = PyGILState_Ensure();
}

Wait::Wait(Exit exit, Service* service)
    : exit_(exit), service_(service), outer_(std::exchange(innermost_wait, this)) {}

Wait::~Wait() { innermost_wait = outer_; }

void Wait::release_gil() { released_ = PyEval_SaveThread(); }

void Wait::take_gil() {
  // At exit, Python before 3.14 ends a daemon thread in here by unwinding its stack, which C++
  // frames do not survive. The thread sleeps instead, as in later versions.
  struct Parking {
    bool is_ended = true;
    ~Parking() {
      while (is_ended) pause();
    }
  } parking;
  PyEval_RestoreThread(std::exchange(released_, nullptr));
  parking.is_ended = false;
}

void Wait::check() {
  if (released_ == nullptr || PyThread_get_thread_ident() == imports.main_thread) {
    if (released_ != nullptr) take_gil();
    const Unchecked unchecked;
    if (!interrupted_ && PyErr_CheckSignals() != 0) {
      raised_.emplace();
      interrupt();
    }
    release_gil();
  }
  if (interrupted_ && exit_ == Exit::leave) throw Interrupted{};
}

void Wait::interrupt() {
  interrupted_ = true;
  if (exit_ == Exit::leave) return;
  const nb::object noted = imports.note_exception("a wait", raised_->value(), "caller");
  const std::string cause = "its wait was ended by " + nb::cast<std::string>(noted[1]);
  if (exit_ == Exit::abort_job) abort_job(cause);
  embedding::abort_service(*service_, cause);
}

void Wait::end() {
  if (released_ != nullptr) take_gil();
  if (raised_) throw nb::python_error(std::move(*raised_));
}

void Wait::raise_at_end(const nb::python_error& error, bool interrupts) {
  Wait* const wait = innermost_wait;
  if (wait == nullptr || wait->interrupted_ || (wait->raised_ && !interrupts)) return;
  wait->raised_.emplace(error);
  if (interrupts) wait->interrupt();
}

void throw_to_library(const nb::python_error& error, const char* what, Report report) {
  // A KeyboardInterrupt is meant for the program, whichever callback it happens to hit.
  const bool interrupts =
      !error.matches(PyExc_Exception) && PyThread_get_thread_ident() == imports.main_thread;
  if (interrupts) report = Report::caller;
  if (report == Report::caller) Wait::raise_at_end(error, interrupts);
  const char* how = report == Report::log ? "log" : report == Report::text ? "text" : "caller";
  const nb::object noted = imports.note_exception(what, error.value(), how);
  throw Error(static_cast<Errc>(nb::cast<int>(noted[0])), nb::cast<std::string>(noted[1]));
}

Buffer::Buffer(nb::handle object, Use use) {
  const int flags = use == Use::write ? PyBUF_CONTIG : PyBUF_FULL_RO;
  if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
  if (view_.format != nullptr && std::strcmp(view_.format, "O") == 0) {
    PyBuffer_Release(&view_);
    throw nb::type_error("the bytes of an array of objects are addresses: send it pickled");
  }
  if (PyBuffer_IsContiguous(&view_, 'C') != 0) return;
  PyBuffer_Release(&view_);
  const nb::object copy = nb::steal(PyBytes_FromObject(object.ptr()));
  if (!copy || PyObject_GetBuffer(copy.ptr(), &view_, PyBUF_SIMPLE) != 0) throw nb::python_error();
}

Payload payload_of(nb::handle buffer) { return {Buffer(buffer).bytes()}; }

std::vector<std::byte> vector_of(nb::handle buffer) {
  const Buffer held(buffer);
  return {held.bytes().begin(), held.bytes().end()};
}

nb::bytes bytes_of(std::span<const std::byte> bytes) {
  return nb::bytes(static_cast<const void*>(bytes.data()), bytes.size());
}

nb::str str_of(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object unpickle(std::span<const std::byte> bytes) {
  constexpr std::size_t cheaper_to_copy_bytes = 1024;
  if (bytes.size() <= cheaper_to_copy_bytes) return imports.loads(bytes_of(bytes));
  auto* memory = reinterpret_cast<char*>(const_cast<std::byte*>(bytes.data()));
  const nb::object view = nb::steal(PyMemoryView_FromMemory(memory, std::ssize(bytes), PyBUF_READ));
  if (!view) throw nb::python_error();
  return imports.loads(view);
}

std::chrono::nanoseconds duration_of(double seconds) {
  return detail::saturate(std::chrono::duration<double>(seconds));
}

}  // namespace skipring::python
