#include "script.hpp"

namespace skipring::sim::collectives {
namespace {

using proto::Verb;

std::uint64_t mix(std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  return Random::mix((a * 1'000'003 + b) * 1'000'003 + c + 1);
}

}  // namespace

Script::Script(Random& random, std::optional<int> given_ranks, std::optional<bool> may_resize)
    : ranks(given_ranks.value_or(random.between(1, 10))),
      spares(random.one_in(6) ? random.between(0, 2) : 99),
      resizes(ranks > 1 && may_resize.value_or(random.one_in(3))),
      local_copies(random.between(0, 3)),
      shape{random.between(1, 8), 64, 8, static_cast<std::size_t>(random.between(4, 64))} {
  if (random.one_in(4)) retention.result_copies = random.between(1, 4);
  const auto any_root = [&] { return random.between(0, resizes ? 1 : ranks - 1); };

  // Distinct, so that a rank that joins by a resize knows to replay them.
  if (random.one_in(2)) lines.push_back({Verb::allreduce, 3});
  if (random.one_in(2)) lines.push_back({Verb::broadcast, random.below(30UL), any_root()});
  if (random.one_in(2)) lines.push_back({Verb::allreduce, 25});
  if (resizes || !random.one_in(6)) lines.push_back({Verb::load});

  // A local checkpoint straight after a lazy one cannot survive a death, so none is drawn.
  const Verb favourite = random.one_in(2) ? Verb::local_checkpoint : Verb::lazy_checkpoint;
  const int plain_one_in = random.one_in(2) ? 2 : 50;
  std::uint64_t version = 0;
  for (int count = random.between(1, 14); count > 0; --count) {
    Line line{random.one_in(3) ? Verb::broadcast : Verb::allreduce, random.below(40UL), any_root()};
    if (random.one_in(3)) {
      line.verb = random.one_in(plain_one_in) ? Verb::checkpoint : favourite;
      ++version;
    } else if (random.one_in(20)) {
      line.verb = Verb::load;
    } else {
      line.differs = ranks > 1 && random.one_in(12);
    }
    line.then_meets = random.one_in(5);
    line.version = version;
    lines.push_back(line);
  }
  if (ranks > 1 && random.one_in(8)) {
    lines.push_back({.values = random.below(40UL), .version = version});
    quitter = any_root();
  }
}

Values share_of(std::size_t line, std::size_t values, int rank, int size) {
  // The difference of two marks, so that all shares add up to the last mark.
  const auto mark = [&](int at) { return at == 0 ? 0 : at == size ? 1 : mix(line, at, size); };
  Values share(values);
  for (std::size_t i = 0; i < values; ++i) {
    share[i] = (mark(rank + 1) - mark(rank)) * mix(line, i, 0);
  }
  return share;
}

Values result_of(std::size_t line, std::size_t values) { return share_of(line, values, 0, 1); }

Values global_of(std::uint64_t version) { return Values(version, mix(version, 1, 99)); }

Values local_of(std::uint64_t version, int rank) {
  const auto owner = static_cast<std::uint64_t>(rank);
  return Values(1 + owner % 3, mix(version, owner, 77));
}

}  // namespace skipring::sim::collectives
