// How a function that stands in for MPI's is defined. MPIs disagree on signatures, with each other
// and with the standard, so the types come from the header at hand.
#pragma once

#include <skipring/detail/export.h>

#include <mpi.h>

#include <cstddef>
#include <tuple>

namespace skipring::bookmark {

template <class... Parameters>
std::tuple<Parameters...> parameters_of(int (*)(Parameters...));

template <auto Function, std::size_t Index>
using Parameter = std::tuple_element_t<Index, decltype(parameters_of(Function))>;

}  // namespace skipring::bookmark

// NOLINTBEGIN(bugprone-macro-parentheses)

/// Opens the definition of `Name`, one of MPI's functions. The names of its parameters follow.
#define SKIPRING_INTERCEPT(Name, ...) \
  extern "C" SKIPRING_API int Name(SKIPRING_SCAN_16(SKIPRING_PARAMETERS(P##Name, 0, __VA_ARGS__)))

// A macro cannot call itself. This one leaves a call for the next scan, once for each parameter.
#define SKIPRING_PARAMETERS(Function, index, name, ...)              \
  ::skipring::bookmark::Parameter<&Function, index> name __VA_OPT__( \
      , SKIPRING_LATER SKIPRING_NO_ARGUMENTS(Function, index + 1, __VA_ARGS__))
#define SKIPRING_LATER() SKIPRING_PARAMETERS
#define SKIPRING_NO_ARGUMENTS ()
#define SKIPRING_SCAN(...) __VA_ARGS__
#define SKIPRING_SCAN_4(...) SKIPRING_SCAN(SKIPRING_SCAN(SKIPRING_SCAN(SKIPRING_SCAN(__VA_ARGS__))))
#define SKIPRING_SCAN_16(...) \
  SKIPRING_SCAN_4(SKIPRING_SCAN_4(SKIPRING_SCAN_4(SKIPRING_SCAN_4(__VA_ARGS__))))

// NOLINTEND(bugprone-macro-parentheses)
