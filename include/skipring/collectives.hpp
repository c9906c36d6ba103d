#pragma once

#include <skipring/options.hpp>
#include <skipring/payload.hpp>

#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <typeinfo>
#include <vector>

namespace skipring {

class Service;

/// Integer sums wrap around. A NaN wins `min` and `max`. `bit_or` needs integers.
enum class Op { sum, min, max, bit_or };

struct Checkpoint {
  std::uint64_t version;  ///< 0: none yet
  std::vector<std::byte> global, local;
};

/// Must agree on all ranks. Copies are made only with Options::survive_failures.
struct CollectivesOptions {
  /// How many ranks hold a copy of a rank's local checkpoint: on other nodes, if there are any.
  int local_copies = 2;
  /// How many ranks keep each result until the next checkpoint. Not set: all of them.
  std::optional<int> result_copies{};
};

/// A reduction over values whose type is known only at run time.
struct Reduction {
  std::size_t value_bytes = 1;
  /// Names the type and the operation. Ranks that give different tags get `mismatch`.
  std::uint64_t tag = 0;
  /// Sets out[i] to a[i] combined with b[i], for `count` values. `out` may be `a`, and none of the
  /// three need be aligned.
  std::function<void(std::byte* out, const std::byte* a, const std::byte* b, std::size_t count)>
      combine{};
};

namespace detail {

class Core;

enum class Number { i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, long_double, boolean };

template <class T>
concept Reducible = !std::is_const_v<T> && (std::floating_point<T> || std::same_as<T, std::byte> ||
                                            (std::integral<T> && sizeof(T) <= 8));

template <Reducible T>
constexpr Number number_of() {
  if (std::same_as<T, bool>) return Number::boolean;
  if (std::same_as<T, float>) return Number::f32;
  if (std::same_as<T, double>) return Number::f64;
  if (std::same_as<T, long double>) return Number::long_double;
  return static_cast<Number>((std::is_signed_v<T> ? 0 : 4) + std::countr_zero(sizeof(T)));
}

template <class F, class T>
concept Combiner = Sendable<T> && std::is_invocable_r_v<T, F&, const T&, const T&>;

template <class T>
T load_unaligned(const std::byte* from) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), from, sizeof(T));
  return std::bit_cast<T>(bytes);
}

SKIPRING_API Reduction reduction_of(Number number, Op op);
SKIPRING_API std::uint64_t tag_of(const char* type_name) noexcept;

}  // namespace detail

/// Allreduce, broadcast and checkpoints in memory, which outlast the death of ranks.
///
/// Every call but version() and size() is collective and waits. One thread per rank makes them, all
/// ranks in the same order, never from a callback. Calls that differ between ranks throw `mismatch`
/// on all of them, change nothing, and leave the object usable.
///
/// Survivors of a death wait in their current call. The replacement runs the program from its
/// start: its calls return the recorded results, and load_checkpoint() skips to the last
/// checkpoint. If there is no replacement, or what it needs is gone, calls throw `rank_lost`.
///
/// The record belongs to the service, so a later object goes on where an earlier one stopped.
class SKIPRING_API Collectives {
 public:
  /// Not collective, does not wait.
  explicit Collectives(Service& service, CollectivesOptions options = {});
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;
  /// Does not wait. Forgets the function of a lazy checkpoint.
  ~Collectives();

  /// Combines all ranks' `data` value by value, and leaves the same bits in it on every rank.
  /// `prepare` fills `data` just before the call is computed: not in a replay, and once more if a
  /// resize interrupts the call.
  template <detail::Reducible T>
  void allreduce(std::span<T> data, Op op, const Task& prepare = {}) {
    allreduce_bytes(std::as_writable_bytes(data), detail::reduction_of(detail::number_of<T>(), op),
                    prepare);
  }

  /// The same with `T combine(const T&, const T&)`, which must be associative and commutative. It
  /// runs on the calling thread. If it throws, this and all later calls fail on every rank.
  template <class T, detail::Combiner<T> F>
  void allreduce(std::span<T> data, F combine, const Task& prepare = {}) {
    const auto each = [&](std::byte* out, const std::byte* a, const std::byte* b, std::size_t n) {
      for (std::size_t at = 0; at < n * sizeof(T); at += sizeof(T)) {
        const T value =
            combine(detail::load_unaligned<T>(a + at), detail::load_unaligned<T>(b + at));
        std::memcpy(out + at, std::addressof(value), sizeof(T));
      }
    };
    allreduce_bytes(std::as_writable_bytes(data),
                    {sizeof(T), detail::tag_of(typeid(T).name()), each}, prepare);
  }

  /// Either of the above, for a vector, an array or a span of fixed size.
  template <std::ranges::contiguous_range Range, class How>
    requires(
        !std::same_as<std::remove_cvref_t<Range>, std::span<std::ranges::range_value_t<Range>>>)
  void allreduce(Range&& data, How how, const Task& prepare = {}) {
    allreduce(std::span<std::ranges::range_value_t<Range>>(data), std::move(how), prepare);
  }

  /// The same for values that have no C++ type here.
  void allreduce_bytes(std::span<std::byte> data, const Reduction& reduction,
                       const Task& prepare = {});

  /// Gives every rank the root's `data`, whatever size its own had.
  void broadcast(std::vector<std::byte>& data, int root);

  /// The last checkpoint. Call it once, after the calls that set the program up: their results are
  /// kept for the whole job, those of later calls only until the next checkpoint.
  Checkpoint load_checkpoint();

  /// Commits the next version, on all ranks or none. `global` is the same on every rank.
  void checkpoint(const Payload& global);
  /// `local` is this rank's own state, of any size.
  void checkpoint(const Payload& global, const Payload& local);

  /// A checkpoint that copies nothing. `serialize_global` runs only if a rank needs the bytes, on
  /// the calling thread, inside a later call or, while this object lives, Service::shutdown(). So
  /// the model may change only after the last call before the next checkpoint.
  void lazy_checkpoint(std::function<std::vector<std::byte>()> serialize_global);

  /// The version of the checkpoint that this rank last made or loaded.
  std::uint64_t version() const;

  /// How many ranks took part in this rank's last call; inside `prepare`, how many are about to.
  /// Unlike Service::size(), it changes at the same call on all ranks.
  int size() const;

 private:
  std::shared_ptr<detail::Core> core_;
  CollectivesOptions options_;
};

}  // namespace skipring
