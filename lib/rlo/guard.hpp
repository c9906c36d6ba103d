// The border between RLO's C functions and exceptions.
#pragma once

#include <skipring/error.hpp>

#include <iostream>
#include <memory>
#include <string>
#include <utility>

namespace skipring::rlo {

/// Prints an error, once if a polling loop repeats it.
inline void complain(const char* function, const char* what) {
  // Never destroyed, as a program may call from an exit handler.
  static std::string& last = *std::make_unique<std::string>().release();
  if (std::exchange(last, what) != what) {
    std::cerr << std::string("skipring: ") + function + ": " + what + '\n';
  }
}

/// Runs the body of a C function.
template <class Result, class Body>
Result guarded(const char* function, Result on_error, Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    complain(function, error.what());
    return on_error;
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(Errc::invalid_argument, std::string(name) + " is NULL");
  return *pointer;
}

}  // namespace skipring::rlo
