// A small program that uses all that can be saved, and knows what it must come to.
#pragma once

#include <skipring/toolkit.hpp>

#include <random>

namespace test::saves {

struct Tally {
  std::uint64_t count = 0, checksum = 0;

  Tally operator+(Tally other) const { return {count + other.count, checksum + other.checksum}; }
  bool operator==(const Tally&) const = default;
};

struct Range {
  std::uint64_t first, end;
};

inline std::uint64_t hash_of(std::uint64_t number) {
  number = (number + 1) * 0x9e3779b97f4a7c15U;
  return (number ^ (number >> 29U)) * 0xbf58476d1ce4e5b9U;
}

/// Each round is a run over the next `numbers` numbers, and a checkpoint. A job takes one number at
/// random and spawns the two sides, so a job that runs twice has other children the second time.
struct Program {
  std::uint64_t rounds = 3, numbers = 200;
  bool has_locals = false;
  std::function<void(std::uint64_t round, skipring::Stop&)> in_job = [](auto, auto&) {};
  std::function<void()> after_run = [] {};

  struct Outcome {
    std::uint64_t first_round = 0;
    bool was_stopped = false;
    bool is_exact = false;
  };

  Outcome run(skipring::Service& service) const {
    skipring::Collectives collectives(service);
    skipring::Best<std::uint64_t> lowest(service, "lowest");
    skipring::Stop stop(service, "enough");
    const auto work = [&](Range range, auto& pool) {
      thread_local std::minstd_rand random(std::random_device{}());
      const std::uint64_t number = range.first + random() % (range.end - range.first);
      pool.add({1, hash_of(number)});
      lowest.offer(hash_of(number), skipring::Payload::of(number));
      if (number > range.first) pool.spawn({range.first, number}, number % 2);
      if (number + 1 < range.end) pool.spawn({number + 1, range.end});
      in_job(number / numbers, stop);
    };
    skipring::WorkPool<Range, Tally> pool(service, "search", work, {.stop = &stop});

    const skipring::Checkpoint saved = collectives.load_checkpoint();
    Tally tally = saved.version > 0 ? skipring::unpack<Tally>(saved.global) : Tally{};
    const auto own_at = [&](std::uint64_t round) { return hash_of(1000 * round + service.rank()); };
    const bool has_own = !has_locals || saved.version == 0 ||
                         skipring::unpack<std::uint64_t>(saved.local) == own_at(saved.version);
    for (std::uint64_t round = saved.version; round < rounds; ++round) {
      const Tally more = pool.run({{round * numbers, (round + 1) * numbers}});
      after_run();
      if (stop.requested()) return {.first_round = saved.version, .was_stopped = true};
      tally = tally + more;
      if (has_locals) {
        collectives.checkpoint(skipring::pack(tally), skipring::pack(own_at(round + 1)));
      } else {
        collectives.checkpoint(skipring::pack(tally));
      }
    }

    Tally expected;
    std::uint64_t least = 0;
    for (std::uint64_t number = 0; number < rounds * numbers; ++number) {
      expected = expected + Tally{1, hash_of(number)};
      if (hash_of(number) < hash_of(least)) least = number;
    }
    const auto entry = lowest.current();
    return {.first_round = saved.version,
            .is_exact = has_own && tally == expected && collectives.version() == rounds && entry &&
                        entry->score == hash_of(least) &&
                        entry->witness.as<std::uint64_t>() == least};
  }
};

}  // namespace test::saves
