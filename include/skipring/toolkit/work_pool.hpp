#pragma once

#include <skipring/toolkit/pack.hpp>
#include <skipring/toolkit/typed_pool.hpp>

namespace skipring {
namespace detail {

struct PackCodec {
  template <class T>
  static void pack(std::vector<std::byte>& out, const T& value) {
    pack_into(out, value);
  }
  template <class T>
  static void pack_comparably(std::vector<std::byte>& out, const T& value) {
    if constexpr (Plain<T>) {
      pack_into(out, value);
      clear_padding<T>(std::span(out).last(sizeof(T)));
    } else {
      Packer archive(out, true);
      archive(value);
      archive.serializeDeferments();
    }
  }
  template <class T>
  static T unpack(std::span<const std::byte> bytes) {
    return unpack_from<T>(bytes);
  }
};

}  // namespace detail

/// Runs jobs, and the jobs that they spawn, on all ranks, and totals what they add. With
/// Options::survive_failures a job may run twice, but its adds and children count exactly once.
///
/// `Job` and `Total` are types that pack() takes. A job may be packed on another thread of its
/// rank.
template <class Job, class Total>
class WorkPool {
  using Typed = detail::TypedPool<Job, Total, detail::PackCodec>;

 public:
  /// Has `spawn(Job, std::int64_t priority = 0)` and `add(Total)`.
  using Context = typename Typed::Context;

  /// Totals start at `Total{}` and combine by `+`. Does not wait. Objects of one name on different
  /// ranks form one.
  WorkPool(Service& service, std::string name, std::function<void(Job, Context&)> work,
           PoolOptions options = {})
    requires detail::Summable<Total>
      : pool_(service, std::move(name), detail::type_names<Job, Total>(), std::move(work), Total{},
              std::nullopt, options) {}

  /// `combine` must be associative and commutative, and `identity` must change nothing under it.
  WorkPool(Service& service, std::string name, std::function<void(Job, Context&)> work,
           Total identity, std::function<Total(Total, Total)> combine, PoolOptions options = {})
      : pool_(service, std::move(name), detail::type_names<Job, Total>(), std::move(work),
              std::move(identity), std::move(combine), options) {}

  /// Collective: all ranks pass the same roots, and each root runs once in all. Works until no job
  /// is left or the Stop is requested, and returns the same total on all ranks. A job that throws
  /// makes it `aborted`, and too many deaths at once `rank_lost`. It may be called again.
  Total run(std::vector<Job> roots) { return pool_.run(std::move(roots)); }

 private:
  Typed pool_;
};

}  // namespace skipring
