#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>

namespace skipring::sim {

/// SplitMix64, by Steele, Lea and Flood. The standard's distributions differ between libraries,
/// and a seed must mean the same run everywhere. For the same reason, never draw twice in the
/// arguments of one call: their order is the compiler's choice.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix(seed)) {}

  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
  }
  std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15U); }

  /// From 0 to `bound` - 1.
  template <class T>
  T below(T bound) {
    return static_cast<T>(next() % static_cast<std::uint64_t>(bound));
  }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool one_in(int count) { return below(count) == 0; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class List>
  auto& from(List& list) {
    return list[below(list.size())];
  }

  static constexpr int longest_delay_factor = 64;
  /// Mostly up to `usual`, but now and then up to `longest_delay_factor` times that.
  std::chrono::nanoseconds delay(std::chrono::nanoseconds usual) {
    const int draw = below(20);
    const int factor = draw == 0 ? longest_delay_factor : draw < 4 ? 8 : 1;
    return std::chrono::nanoseconds(below(usual.count() * factor + 1));
  }

 private:
  std::uint64_t state_;
};

}  // namespace skipring::sim
