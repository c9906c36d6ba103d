// What every function of the C interface needs where C meets C++.
#pragma once

#include <skipring/skipring.h>
#include <skipring/detail/c_status.hpp>
#include <skipring/error.hpp>
#include <skipring/service.hpp>

#include <chrono>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct skipring_buffer {
  std::vector<std::byte> bytes;
};

namespace skipring::c {

[[noreturn]] void throw_invalid(const std::string& what);
[[noreturn]] void throw_null(const char* name);

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw_null(name);
  return *pointer;
}

/// An output, cleared so that it holds nothing stale if the call fails.
template <class T>
T& output(T* pointer, const char* name) {
  return required(pointer, name) = T{};
}

/// Takes back what an earlier call released to the caller.
template <class T>
std::unique_ptr<T> reclaim(T* pointer, const char* name) {
  return std::unique_ptr<T>(&required(pointer, name));
}

// A service's handle is its address, so that Service::current() gives the same one.
inline skipring_service* handle_of(Service& service) {
  return reinterpret_cast<skipring_service*>(&service);
}
inline Service& service_of(skipring_service* handle) {
  return required(reinterpret_cast<Service*>(handle), "service");
}
inline const Service& service_of(const skipring_service* handle) {
  return required(reinterpret_cast<const Service*>(handle), "service");
}

std::span<const std::byte> bytes_of(const void* data, std::size_t size);

/// Empty for SKIPRING_FOREVER.
std::optional<std::chrono::nanoseconds> timeout_of(std::int64_t timeout_ns);

/// The C++ enumerator with the same number.
template <class To, class From>
To to_enum(const From& given, From last, const char* name) {
  // C lets any int into an enum, which C++ must not read as one.
  int number = 0;
  static_assert(sizeof number == sizeof given);
  std::memcpy(&number, &given, sizeof number);
  if (number < 0 || number > static_cast<int>(last)) {
    throw_invalid(std::string(name) + " is " + std::to_string(number) +
                  ", which is no constant of skipring_" + name);
  }
  return static_cast<To>(number);
}

void check_struct_size(std::size_t given, std::size_t known, const char* name);

/// The caller's struct, with `defaults` for the fields that its version of the header lacks.
template <class Struct>
Struct read_struct(const Struct* given, Struct defaults, const char* name) {
  if (given == nullptr) return defaults;
  check_struct_size(given->struct_size, sizeof(Struct), name);
  std::memcpy(&defaults, given, given->struct_size);
  return defaults;
}

/// Spans one call of a C callback, on its thread, and hears its skipring_callback_fail().
class CallbackScope {
 public:
  CallbackScope();
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;
  ~CallbackScope();

  static void fail_innermost(std::string reason);
  void throw_if_failed() const;

 private:
  CallbackScope* outer_;
  std::optional<std::string> failure_;
};

/// Calls a C callback, and throws if it reported a failure.
template <class Function, class... Arguments>
void call_back(Function function, Arguments... arguments) {
  CallbackScope scope;
  function(arguments...);
  scope.throw_if_failed();
}

/// What a C callback appends to the buffer that it is given.
inline std::vector<std::byte> collect(void (*fill)(skipring_buffer*, void*), void* context) {
  skipring_buffer buffer;
  call_back(fill, &buffer, context);
  return std::move(buffer.bytes);
}

Options to_options(const skipring_options* given);

}  // namespace skipring::c
