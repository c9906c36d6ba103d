#include <skipring/collectives.hpp>

#include "features/collectives/binding/driver.hpp"
#include "features/collectives/reductions.hpp"
#include "features/pool/binding/driver.hpp"
#include "features/saves/binding/driver.hpp"
#include "runtime/core.hpp"

namespace skipring {
namespace {

using detail::Access;
using features::collectives::Answer;
using features::collectives::Call;
using features::collectives::CollectivesDriver;
using features::collectives::Verb;
using features::pool::PoolDriver;
using features::saves::Checkpoints;
using features::saves::SaveDriver;

// Without survive_failures, only a rank that joins by a resize could ever want these results.
constexpr std::size_t startup_limit_bytes = 16 << 20;

[[noreturn]] void refuse(const std::string& why) { throw Error(Errc::invalid_argument, why); }

std::vector<std::byte> to_vector(const wire::Slice& slice) {
  return {slice.bytes().begin(), slice.bytes().end()};
}

CollectivesDriver& driver_of(detail::Core& core) {
  return core.parts().binding<CollectivesDriver>();
}

Answer make_call(detail::Core& core, const CollectivesOptions& options, Call call,
                 const Task& prepare = {}, const Task& first = {}) {
  runtime::refuse_in_forked_child();
  const runtime::Inside inside(core.gate());
  const bool survives = core.parts().context.options.survive_failures;
  return driver_of(core).make(std::move(call), prepare, first,
                              {options.result_copies, survives ? SIZE_MAX : startup_limit_bytes},
                              &options);
}

PoolDriver& pools_of(detail::Core& core) { return core.parts().binding<PoolDriver>(); }
SaveDriver& saves_of(detail::Core& core) { return core.parts().binding<SaveDriver>(); }

/// `local` is null if there is none.
void make_checkpoint(detail::Core& core, const CollectivesOptions& options, Call call,
                     const Payload* local = nullptr) {
  SaveDriver& saves = saves_of(core);
  const CollectivesDriver& driver = driver_of(core);
  make_call(core, options, call, {}, [&] {
    pools_of(core).mark(driver.version() + 1);
    if (!saves.is_on()) return;
    Checkpoints::Parts parts{call.global};
    if (local != nullptr) parts.local = Access::share(*local);
    // A save may choose this version when the model has moved on, or is gone.
    if (call.serialize && saves.writes_global()) parts.global = wire::adopt(call.serialize());
    saves.stage(driver.version() + 1, std::move(parts));
  });
  if (saves.is_on()) saves.commit(driver.version(), local != nullptr ? driver.size() : 0);
}

}  // namespace

Collectives::Collectives(Service& service, CollectivesOptions options)
    : core_(Access::core(service)), options_(options) {
  runtime::refuse_in_forked_child();
  if (options.local_copies < 0) {
    refuse("CollectivesOptions::local_copies is " + std::to_string(options.local_copies) +
           "; it must be 0 or more");
  }
  if (options.result_copies.value_or(1) < 1) {
    refuse("CollectivesOptions::result_copies is " + std::to_string(*options.result_copies) +
           "; it must be 1 or more, or not set for all ranks");
  }
  if (!core_->parts().context.options.survive_failures) options_ = {.local_copies = 0};
}

Collectives::~Collectives() {
  if (!runtime::in_forked_child) driver_of(*core_).forget(&options_);
}

void Collectives::allreduce_bytes(std::span<std::byte> data, const Reduction& reduction,
                                  const Task& prepare) {
  if (!reduction.combine) refuse("a Reduction needs its combine function");
  if (reduction.value_bytes == 0 || data.size() % reduction.value_bytes != 0) {
    refuse(std::to_string(data.size()) + " bytes are no whole number of values of " +
           std::to_string(reduction.value_bytes) + " bytes");
  }
  const Answer answer = make_call(
      *core_, options_,
      {.signature = {Verb::allreduce, 0, reduction.tag, data.size(), reduction.value_bytes},
       .input = data,
       .combine = std::cref(reduction.combine),
       .needs_prepare = prepare != nullptr,
       .combine_is_builtin = features::collectives::is_builtin(reduction)},
      prepare);
  auto out = data.begin();
  for (const wire::Slice& piece : answer.pieces) {
    out = std::copy(piece.bytes().begin(), piece.bytes().end(), out);
  }
}

void Collectives::broadcast(std::vector<std::byte>& data, int root) {
  if (root < 0) refuse("the root of a broadcast is " + std::to_string(root) + ", not a rank");
  const bool is_root = root == core_->gate().membership.rank();
  const Answer answer =
      make_call(*core_, options_,
                {.signature = {Verb::broadcast, root}, .input = is_root ? data : wire::Bytes()});
  // Also on the root: in a replay, it must go on with what the others got the first time.
  std::size_t bytes = 0;
  for (const wire::Slice& piece : answer.pieces) bytes += piece.size();
  data.clear();
  data.reserve(bytes);
  for (const wire::Slice& piece : answer.pieces) {
    data.insert(data.end(), piece.bytes().begin(), piece.bytes().end());
  }
}

Checkpoint Collectives::load_checkpoint() {
  const Answer answer = make_call(*core_, options_, {.signature = {Verb::load}});
  Checkpoints::Parts parts{answer.global, answer.local};
  const std::uint64_t in_this_job = driver_of(*core_).version();
  const auto skipped = pools_of(*core_).skip_to(in_this_job);
  if (SaveDriver& saves = saves_of(*core_); saves.is_on()) {
    parts = saves.load(in_this_job, size(), std::move(parts));
    saves.skip_runs(skipped);
  }
  return {version(), to_vector(*parts.global), to_vector(*parts.local)};
}

void Collectives::checkpoint(const Payload& global) {
  make_checkpoint(
      *core_, options_,
      {.signature = {Verb::checkpoint, 0, 0, global.size()}, .global = Access::share(global)});
}

void Collectives::checkpoint(const Payload& global, const Payload& local) {
  make_checkpoint(*core_, options_,
                  {.signature = {Verb::local_checkpoint, options_.local_copies, 0, global.size()},
                   .input = local.bytes(),
                   .global = Access::share(global)},
                  &local);
}

void Collectives::lazy_checkpoint(std::function<std::vector<std::byte>()> serialize_global) {
  if (!serialize_global) refuse("lazy_checkpoint needs a function that gives the model");
  make_checkpoint(*core_, options_,
                  {.signature = {Verb::lazy_checkpoint}, .serialize = std::move(serialize_global)});
}

std::uint64_t Collectives::version() const {
  return saves_of(*core_).versions_before() + driver_of(*core_).version();
}

int Collectives::size() const { return driver_of(*core_).size(); }

}  // namespace skipring
