// Durations of any type as nanoseconds. std::chrono's own conversions overflow.
#pragma once

#include <chrono>
#include <compare>
#include <concepts>
#include <optional>
#include <utility>

namespace skipring::detail {

/// The nearest number of nanoseconds that there is. NaN counts as the most negative.
template <class Rep, class Period>
constexpr std::chrono::nanoseconds saturate(std::chrono::duration<Rep, Period> time) {
  using std::chrono::nanoseconds;
  constexpr long double unit = Period::num * 1e9L / Period::den;
  constexpr auto most = static_cast<long double>(nanoseconds::max().count());
  const auto count = static_cast<long double>(time.count());
  if (count * unit >= most) return nanoseconds::max();
  if (!(count * unit > -most)) return nanoseconds::min();
  return nanoseconds(static_cast<nanoseconds::rep>(count * unit + (count < 0 ? -0.5L : 0.5L)));
}

class OptionalDuration;

}  // namespace skipring::detail

// Before LWG 3746, libstdc++ takes a class derived from std::optional for a value, and asking
// whether two of them can be ordered then depends on itself.
#if defined(_GLIBCXX_RELEASE) && _GLIBCXX_RELEASE >= 12 && _GLIBCXX_RELEASE < 15
template <>
inline constexpr bool std::__is_optional_v<skipring::detail::OptionalDuration> = true;
#endif

namespace skipring::detail {

/// A std::optional<std::chrono::nanoseconds> that takes a duration of any type, and saturates.
class OptionalDuration : public std::optional<std::chrono::nanoseconds> {
  using Base = std::optional<std::chrono::nanoseconds>;

 public:
  constexpr OptionalDuration() = default;
  constexpr OptionalDuration(std::nullopt_t) {}
  template <class Rep, class Period>
  constexpr OptionalDuration(const std::chrono::duration<Rep, Period>& time)
      : Base(saturate(time)) {}
  template <class Rep, class Period>
  constexpr OptionalDuration(const std::optional<std::chrono::duration<Rep, Period>>& time)
      : Base(time ? Base(saturate(*time)) : Base()) {}
  template <std::convertible_to<std::chrono::nanoseconds> Time>
  constexpr OptionalDuration(const Time& time) : Base(time) {}
  template <class... Arguments>
  constexpr explicit OptionalDuration(std::in_place_t, const Arguments&... arguments)
      : Base(std::in_place, arguments...) {}

  // Between two optionals, std::optional's own comparisons would take this one for a value. Each is
  // spelled out, because compilers rank rewritten ones differently.
#define SKIPRING_COMPARE(op)                                                                \
  template <std::same_as<OptionalDuration> Same>                                            \
  friend constexpr auto operator op(const Same& a, const Same& b) {                         \
    return a.base() op b.base();                                                            \
  }                                                                                         \
  template <class T>                                                                        \
  friend constexpr auto operator op(const OptionalDuration& a, const std::optional<T>& b) { \
    return a.base() op b;                                                                   \
  }                                                                                         \
  template <class T>                                                                        \
  friend constexpr auto operator op(const std::optional<T>& a, const OptionalDuration& b) { \
    return a op b.base();                                                                   \
  }
  SKIPRING_COMPARE(==)
  SKIPRING_COMPARE(!=)
  SKIPRING_COMPARE(<)
  SKIPRING_COMPARE(<=)
  SKIPRING_COMPARE(>)
  SKIPRING_COMPARE(>=)
  SKIPRING_COMPARE(<=>)
#undef SKIPRING_COMPARE

 private:
  constexpr const Base& base() const { return *this; }
};

}  // namespace skipring::detail
