// What crosses between Python and the library: the GIL, signals, exceptions and bytes.
//
// The library destroys functions on any of its threads, and its progress thread must never take the
// GIL. So a function that it is given only borrows its Python object: the package keeps that alive.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <skipring/embedding.hpp>
#include <skipring/skipring.hpp>

#include <optional>

namespace skipring::python {

namespace nb = nanobind;

/// What this module calls in Python. It is never released.
struct Imports {
  nb::handle loads, make_error, note_exception, log_line, proposal, decision, view;
  unsigned long main_thread = 0;
};
inline Imports imports;

/// Python code that runs inside a Wait may free objects of the library, whose destructors look as
/// if they waited. This keeps that from the Wait, which has lost track of the GIL meanwhile.
class Unchecked final : public embedding::WaitCheck {
  void check() override {}
};

/// Holds the GIL, on any thread.
class Gil {
 public:
  Gil();
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;
  ~Gil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
  Unchecked unchecked_;
};

/// One call into the library. It lets go of the GIL once it has to wait, and runs Python's signal
/// handlers meanwhile.
class Wait final : public embedding::WaitCheck {
 public:
  /// What ends the wait when a signal handler raises.
  enum class Exit { leave, abort_service, abort_job };

  Wait() : Wait(Exit::leave, nullptr) {}
  Wait(Exit exit, Service* service);
  ~Wait();

  template <class Call>
  auto run(Call call) {
    if constexpr (std::is_void_v<decltype(call())>) {
      run([&] { return call(), true; });
    } else {
      std::optional<decltype(call())> result;
      try {
        result.emplace(call());
      } catch (...) {
        end();
        throw;
      }
      end();
      return std::move(*result);
    }
  }
  /// For a call that runs Python code, or waits for some.
  template <class Call>
  auto run_without_gil(Call call) {
    release_gil();
    return run(call);
  }

  /// The calling thread's call, if it is in one, is to end with this exception. One that
  /// `interrupts` also ends its waiting.
  static void raise_at_end(const nb::python_error& error, bool interrupts);

 private:
  void check() override;
  void interrupt();
  void release_gil();
  void take_gil();
  void end();

  Exit exit_;
  Service* service_;
  Wait* outer_;
  PyThreadState* released_ = nullptr;
  std::optional<nb::python_error> raised_;
  bool interrupted_ = false;
};

/// A wait that the other ranks take part in: to give it up is to fail the service.
inline Wait collective(Service& service) { return {Wait::Exit::abort_service, &service}; }

/// Who learns of a callback's exception, beside the library.
enum class Report {
  log,     ///< the log, with the traceback
  text,    ///< whoever gets the library's error, whose text has the traceback
  caller,  ///< the call that runs the callback raises it
};

[[noreturn]] void throw_to_library(const nb::python_error& error, const char* what, Report report);

/// Runs a callback's Python code. No Python object leaves it, not even in an exception.
template <class Call>
auto in_python(const char* what, Report report, Call call) {
  const Gil gil;
  try {
    return call();
  } catch (const nb::python_error& error) {
    throw_to_library(error, what, report);
  }
}

/// The memory of a Python object. If that is not contiguous, a read-only one is a copy.
class Buffer {
 public:
  enum class Use { read, write };

  explicit Buffer(nb::handle object, Use use = Use::read);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(&view_); }

  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

Payload payload_of(nb::handle buffer);
std::vector<std::byte> vector_of(nb::handle buffer);
nb::bytes bytes_of(std::span<const std::byte> bytes);
/// Whatever is not UTF-8 is replaced.
nb::str str_of(std::string_view text);
nb::object unpickle(std::span<const std::byte> bytes);
std::chrono::nanoseconds duration_of(double seconds);

}  // namespace skipring::python
