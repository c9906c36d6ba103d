#pragma once

#include <skipring/error.hpp>
#include <skipring/message.hpp>

#include <atomic>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>

namespace skipring {

class Service;

enum class Goal { minimize, maximize };

namespace detail {

/// A Best of 64-bit keys, of which the smallest is the best. A witness has its entry's origin.
class SKIPRING_API UntypedBest {
 public:
  using OnImproved = std::function<void(std::uint64_t key, const Content& witness)>;

  /// `score_type` is compared between ranks. `worst` is the bound until there is an entry.
  UntypedBest(Service& service, const std::string& name, const std::string& score_type, Goal goal,
              std::uint64_t worst);
  UntypedBest(const UntypedBest&) = delete;
  UntypedBest& operator=(const UntypedBest&) = delete;
  ~UntypedBest();

  bool offer(std::uint64_t key, const Payload& witness);
  /// Relaxed: current() takes a lock for all else.
  std::uint64_t bound() const noexcept { return bound_->load(std::memory_order_relaxed); }
  std::optional<std::pair<std::uint64_t, Content>> current() const;
  void on_improved(OnImproved function);
  [[noreturn]] void refuse_nan() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
  const std::atomic<std::uint64_t>* bound_;
};

/// Maps scores to keys in the same order, and back.
template <class Score>
struct ScoreKeys {
  static constexpr std::uint64_t sign = std::uint64_t{1} << 63;

  static std::string type() {
    const char* kind = std::floating_point<Score> ? "float"
                       : std::is_signed_v<Score>  ? "int"
                                                  : "uint";
    return kind + std::to_string(8 * sizeof(Score));
  }
  static std::uint64_t key_of(Score score) noexcept {
    if constexpr (std::floating_point<Score>) {
      auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(score));
      if (bits == sign) bits = 0;  // -0.0 equals 0.0
      return (bits & sign) != 0 ? ~bits : bits | sign;
    } else {
      return static_cast<std::uint64_t>(score) ^ (std::is_signed_v<Score> ? sign : 0);
    }
  }
  static Score score_of(std::uint64_t key) noexcept {
    if constexpr (std::floating_point<Score>) {
      return static_cast<Score>(std::bit_cast<double>((key & sign) != 0 ? key ^ sign : ~key));
    } else {
      return static_cast<Score>(key ^ (std::is_signed_v<Score> ? sign : 0));
    }
  }
  static Score worst(Goal goal) noexcept {
    using Limits = std::numeric_limits<Score>;
    if constexpr (Limits::has_infinity) {
      return goal == Goal::minimize ? Limits::infinity() : -Limits::infinity();
    } else {
      return goal == Goal::minimize ? Limits::max() : Limits::lowest();
    }
  }
  /// By its bits, so that -ffast-math does not remove the test.
  static bool is_nan(Score score) noexcept {
    return std::floating_point<Score> && (std::bit_cast<std::uint64_t>(static_cast<double>(score)) &
                                          ~sign) > 0x7ff0'0000'0000'0000;
  }
};

}  // namespace detail

/// The best score that any rank has offered, with its witness. Among equal scores the lowest origin
/// wins. After a quiesce or a pool's run(), all ranks have the same entry. Thread-safe.
template <class Score>
class Best {
  static_assert(std::is_arithmetic_v<Score> && sizeof(Score) <= 8,
                "a score is an integer or floating-point type of at most 64 bits");
  using Keys = detail::ScoreKeys<Score>;

 public:
  struct Entry {
    Score score;
    int origin;
    Content witness;
  };

  /// Does not wait. Objects of one name on different ranks form one.
  Best(Service& service, const std::string& name, Goal goal = Goal::minimize)
      : flip_(goal == Goal::minimize ? 0 : ~std::uint64_t{0}),
        best_(service, name, Keys::type(), goal, key_of(Keys::worst(goal))) {}

  /// Whether it has become this rank's entry. Does not wait. NaN is `invalid_argument`.
  bool offer(Score score, Payload witness = {}) {
    if (Keys::is_nan(score)) best_.refuse_nan();
    return best_.offer(key_of(score), witness);
  }
  /// One atomic load. Without an entry, the worst value: infinity, or the end of the type's range.
  Score bound() const noexcept { return Keys::score_of(best_.bound() ^ flip_); }
  std::optional<Entry> current() const {
    auto entry = best_.current();
    if (!entry) return std::nullopt;
    return entry_of(entry->first ^ flip_, std::move(entry->second));
  }
  /// Sets a callback for each better entry, from any rank, beginning with the present one. It skips
  /// entries that are superseded before it gets to run. The destructor waits for a running call.
  void on_improved(std::function<void(const Entry&)> function) {
    if (!function) return best_.on_improved({});
    best_.on_improved(
        [flip = flip_, function = std::move(function)](std::uint64_t key, const Content& witness) {
          function(entry_of(key ^ flip, witness));
        });
  }

 private:
  std::uint64_t key_of(Score score) const noexcept { return Keys::key_of(score) ^ flip_; }
  static Entry entry_of(std::uint64_t ascending_key, Content witness) {
    return {Keys::score_of(ascending_key), witness.origin(), std::move(witness)};
  }

  const std::uint64_t flip_;
  detail::UntypedBest best_;
};

}  // namespace skipring
