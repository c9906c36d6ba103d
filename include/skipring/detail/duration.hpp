// Durations of any type as nanoseconds. std::chrono's own conversions overflow.
#pragma once

#include <chrono>
#include <concepts>
#include <optional>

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

/// An optional number of nanoseconds that takes a duration of any type, and saturates.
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

  // std::optional's own comparisons would take a derived class for a value.
  friend constexpr bool operator==(const OptionalDuration& a, const OptionalDuration& b) {
    return a.base() == b.base();
  }
  friend constexpr bool operator==(const OptionalDuration& a, const Base& b) {
    return a.base() == b;
  }
  template <class T>
  friend constexpr bool operator==(const OptionalDuration& a, const std::optional<T>& b) {
    return a.base() == b;
  }
  template <class Other>
    requires(!std::derived_from<Other, Base>)
  friend constexpr bool operator==(const OptionalDuration& a, const Other& b) {
    return a.base() == b;
  }

 private:
  constexpr const Base& base() const { return *this; }
};

}  // namespace skipring::detail
