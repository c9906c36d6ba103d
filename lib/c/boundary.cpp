#include "c/boundary.hpp"

#include <limits>
#include <new>
#include <utility>

namespace skipring::c {
namespace {

thread_local std::string error_storage;
thread_local const char* error_text = "";
thread_local CallbackScope* innermost_scope = nullptr;

constexpr int status_offset = SKIPRING_INVALID_ARGUMENT - static_cast<int>(Errc::invalid_argument);
static_assert(static_cast<int>(Errc::unsupported) + status_offset == SKIPRING_UNSUPPORTED);

skipring_status report(skipring_status status, const char* function, const char* what) noexcept {
  try {
    error_storage = std::string(function) + ": " + what;
    error_text = error_storage.c_str();
  } catch (const std::bad_alloc&) {
    error_text = "out of memory while reporting an error";
  }
  return status;
}

}  // namespace

skipring_status report_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(static_cast<skipring_status>(static_cast<int>(error.code()) + status_offset),
                  function, error.what());
  } catch (const std::bad_alloc&) {
    return report(SKIPRING_OUT_OF_MEMORY, function, "out of memory");
  } catch (const std::exception& error) {
    return report(SKIPRING_OTHER_ERROR, function, error.what());
  } catch (...) {
    return report(SKIPRING_OTHER_ERROR, function, "an exception of unknown type");
  }
}

void throw_invalid(const std::string& what) { throw Error(Errc::invalid_argument, what); }

void throw_null(const char* name) { throw_invalid(std::string(name) + " must not be NULL"); }

std::span<const std::byte> bytes_of(const void* data, std::size_t size) {
  if (data == nullptr && size != 0) {
    throw_invalid("data is NULL, but its size is " + std::to_string(size));
  }
  // No address space is this large; it is what a negative int turns into.
  if (size > std::numeric_limits<std::size_t>::max() / 2) {
    throw Error(Errc::too_large,
                "the size is " + std::to_string(size) + "; was it a negative number?");
  }
  return {static_cast<const std::byte*>(data), size};
}

std::optional<std::chrono::nanoseconds> timeout_of(std::int64_t timeout_ns) {
  if (timeout_ns == SKIPRING_FOREVER) return std::nullopt;
  if (timeout_ns < 0) {
    throw_invalid("timeout_ns is " + std::to_string(timeout_ns) +
                  "; give 0 or more, or SKIPRING_FOREVER");
  }
  return std::chrono::nanoseconds(timeout_ns);
}

void check_struct_size(std::size_t given, std::size_t known, const char* name) {
  if (given >= sizeof(std::size_t) && given <= known && given % alignof(std::size_t) == 0) return;
  const std::string problem = std::string("the struct_size of skipring_") + name + " is " +
                              std::to_string(given) + ", and this library's is " +
                              std::to_string(known) + "; start from skipring_default_" + name +
                              "()";
  if (given > known) {
    throw Error(Errc::unsupported, problem + ", and use a library as new as the header");
  }
  throw_invalid(problem);
}

CallbackScope::CallbackScope() : outer_(std::exchange(innermost_scope, this)) {}

CallbackScope::~CallbackScope() { innermost_scope = outer_; }

void CallbackScope::fail_innermost(std::string reason) {
  if (innermost_scope == nullptr) throw_invalid("this thread is not inside a callback");
  innermost_scope->failure_ = std::move(reason);
}

void CallbackScope::throw_if_failed() const {
  if (failure_) throw std::runtime_error(*failure_);
}

}  // namespace skipring::c

using namespace skipring::c;

const char* skipring_last_error(void) { return error_text; }

const char* skipring_status_name(skipring_status status) {
  if (status == SKIPRING_OK) return "ok";
  if (status == SKIPRING_OUT_OF_MEMORY) return "out_of_memory";
  if (status == SKIPRING_OTHER_ERROR) return "other_error";
  return to_string(static_cast<skipring::Errc>(status - status_offset));
}

skipring_status skipring_callback_fail(const char* reason) {
  return guarded(__func__, [&] { CallbackScope::fail_innermost(&required(reason, "reason")); });
}

skipring_status skipring_buffer_append(skipring_buffer* buffer, const void* data, size_t size) {
  return guarded(__func__, [&] {
    auto& bytes = required(buffer, "buffer").bytes;
    const auto more = bytes_of(data, size);
    try {
      bytes.insert(bytes.end(), more.begin(), more.end());
    } catch (const std::bad_alloc&) {
      // A state with a hole in it must not pass for a whole one.
      CallbackScope::fail_innermost("out of memory");
      throw;
    }
  });
}
