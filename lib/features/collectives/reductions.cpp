#include "features/collectives/reductions.hpp"

#include <skipring/collectives.hpp>
#include <skipring/error.hpp>

#include <xxhash.h>

#include <cmath>

namespace skipring {
namespace {

constexpr std::array number_names{"int8",   "int16",  "int32", "int64",  "uint8",       "uint16",
                                  "uint32", "uint64", "float", "double", "long double", "bool"};
constexpr std::array op_names{"sum", "min", "max", "bit_or"};
// Far from the small numbers that users pick for their own tags.
constexpr std::uint64_t first_builtin_tag = std::uint64_t{0xB171} << 48;

template <class T, Op op>
T apply(T a, T b) {
  if constexpr (op == Op::sum) {
    return static_cast<T>(a + b);
  } else if constexpr (op == Op::bit_or) {
    return static_cast<T>(a | b);
  } else {
    const bool take_b = op == Op::min ? b < a : a < b;
    if constexpr (std::floating_point<T>) return take_b || std::isnan(b) ? b : a;
    return take_b ? b : a;
  }
}

template <class T, Op op>
void combine(std::byte* out, const std::byte* a, const std::byte* b, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    T x;
    T y;
    std::memcpy(&x, a + i * sizeof(T), sizeof(T));
    std::memcpy(&y, b + i * sizeof(T), sizeof(T));
    x = apply<T, op>(x, y);
    // The padding of a long double would otherwise differ from run to run.
    constexpr bool padded = std::numeric_limits<T>::digits == 64 && sizeof(T) > 10;
    constexpr std::size_t used = padded ? 10 : sizeof(T);
    std::memcpy(out + i * sizeof(T), &x, used);
    if constexpr (padded) std::memset(out + i * sizeof(T) + used, 0, sizeof(T) - used);
  }
}

/// A type that the application cannot name.
struct Builtin {
  void (*combine)(std::byte*, const std::byte*, const std::byte*, std::size_t);
  void operator()(std::byte* out, const std::byte* a, const std::byte* b, std::size_t count) const {
    combine(out, a, b, count);
  }
};

template <class T>
Reduction reduction(Op op) {
  if (op == Op::min) return {sizeof(T), 0, Builtin{combine<T, Op::min>}};
  if (op == Op::max) return {sizeof(T), 0, Builtin{combine<T, Op::max>}};
  if constexpr (std::integral<T>) {
    using Bits = std::make_unsigned_t<T>;  // wraps around where T would overflow
    return {sizeof(T), 0,
            Builtin{op == Op::sum ? combine<Bits, Op::sum> : combine<Bits, Op::bit_or>}};
  } else {
    if (op == Op::sum) return {sizeof(T), 0, Builtin{combine<T, Op::sum>}};
    throw Error(Errc::invalid_argument,
                "Op::bit_or needs integers, not floating-point numbers; use sum, min or max");
  }
}

}  // namespace

Reduction detail::reduction_of(Number number, Op op) {
  constexpr std::array makers{
      reduction<std::int8_t>,   reduction<std::int16_t>,  reduction<std::int32_t>,
      reduction<std::int64_t>,  reduction<std::uint8_t>,  reduction<std::uint16_t>,
      reduction<std::uint32_t>, reduction<std::uint64_t>, reduction<float>,
      reduction<double>,        reduction<long double>,   reduction<std::uint8_t>};
  const auto op_index = static_cast<std::size_t>(op);
  if (op_index >= op_names.size()) {
    throw Error(Errc::invalid_argument, "Op " + std::to_string(static_cast<int>(op)) +
                                            " is none of sum, min, max and bit_or");
  }
  if (number == Number::boolean && op == Op::sum) {
    throw Error(Errc::invalid_argument,
                "a sum does not fit in a bool; count with an integer, or use Op::bit_or");
  }
  const auto number_index = static_cast<std::size_t>(number);
  Reduction result = makers.at(number_index)(op);
  result.tag = first_builtin_tag + number_index * op_names.size() + op_index;
  return result;
}

std::uint64_t detail::tag_of(const char* type_name) noexcept {
  return XXH64(type_name, std::strlen(type_name), 0);
}

bool features::collectives::is_builtin(const Reduction& reduction) {
  return reduction.combine.target<Builtin>() != nullptr;
}

std::string features::collectives::describe_reduction(std::uint64_t tag,
                                                      std::uint64_t value_bytes) {
  const std::uint64_t index = tag - first_builtin_tag;
  if (index >= number_names.size() * op_names.size()) {
    return "own reduction " + std::to_string(tag) + " of " + std::to_string(value_bytes) +
           "-byte values";
  }
  return std::string(op_names[index % op_names.size()]) + " of " +
         number_names[index / op_names.size()];
}

}  // namespace skipring
