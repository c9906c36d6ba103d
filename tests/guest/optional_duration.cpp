// The optional durations of the options serve as std::optional<nanoseconds>. Compiling is the test.
#include <skipring/proposal.hpp>
#include <skipring/tuning.hpp>

#include <algorithm>
#include <tuple>

namespace optional_duration {

using namespace std::chrono;
using Plain = std::optional<nanoseconds>;
using Field = decltype(skipring::ProposalOptions::timeout);
static_assert(std::same_as<Field, decltype(skipring::Tuning::stall_timeout)>);

template <class A, class B>
constexpr auto compare(const A& a, const B& b) {
  return std::tuple(a == b, a != b, (a < b), a <= b, (a > b), a >= b, std::is_lt(a <=> b),
                    std::is_gt(a <=> b));
}

template <class Other>
constexpr bool compares_as_plain(const Plain& a, const Other& b) {
  return compare(Field(a), b) == compare(a, b) && compare(b, Field(a)) == compare(b, a);
}

static_assert([] {
  bool alike = true;
  for (const Plain a : {Plain(), Plain(1s), Plain(2s)}) {
    alike = alike && compares_as_plain(a, std::nullopt) && compares_as_plain(a, 1s) &&
            compares_as_plain(a, nanoseconds(2s)) && compares_as_plain(a, std::optional(1s)) &&
            compares_as_plain(a, std::optional<seconds>()) && compares_as_plain(a, 1.5s);
    for (const Plain b : {Plain(), Plain(1s), Plain(2s)}) {
      alike = alike && compares_as_plain(a, b) && compare(Field(a), Field(b)) == compare(a, b);
    }
  }
  return alike;
}());

static_assert(std::totally_ordered<Field> && std::three_way_comparable<Field>);
static_assert(std::min(Field(2s), Field(1s)) == 1s && std::max(Field(), Field(1s)) == 1s);
static_assert(std::min<Plain>(Field(2s), Plain(1s)) == 1s && std::min(*Field(2s), 5ns) == 5ns);
static_assert(std::ranges::min({Field(2s), Field(1s)}) == 1s);
static_assert(std::tuple(Field(1s), 2) < std::tuple(Field(2s), 1));
static_assert(Field().value_or(1s) == 1s && Field(std::in_place, 5).value() == 5ns);
static_assert((Field() ? Field(1s) : Plain(2s)) == 2s && !(Field() ? Field(1s) : std::nullopt));

template <class T>
constexpr void set(std::optional<T>& any) {
  any = T(7);
}

static_assert([] {
  Field field{};
  Plain plain = field;
  const auto becomes = [&](const Field& assigned, const Plain& expected) {
    return &assigned == &field && field == expected;
  };
  bool right = becomes(field = 1s, 1s) && becomes(field = {}, {}) && becomes(field = {2s}, 2s) &&
               becomes(field = std::nullopt, {}) && becomes(field = std::optional(3s), 3s) &&
               becomes(field = plain, {}) && becomes(field = Plain(4s), 4s);
  plain = field;
  field.reset();
  right = right && plain == 4s && !field.has_value();
  field.swap(plain);
  right = right && field == 4s && !plain;
  std::swap(field, plain);
  set(field);
  return right && plain == 4s && field == 7ns && field.emplace(8) == 8ns;
}());

}  // namespace optional_duration
