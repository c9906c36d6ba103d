// The public classes: Best and Stop.
#include <skipring/toolkit/best.hpp>
#include <skipring/toolkit/stop.hpp>

#include "features/best/binding/bests.hpp"
#include "features/objects/binding/binding_of.hpp"
#include "features/saves/binding/driver.hpp"

namespace skipring {
namespace {

using features::best::Bests;
using features::best::Cell;

Content witness_of(const features::best::Entry& entry) {
  return detail::Access::content(entry.witness, entry.origin);
}

}  // namespace

struct detail::UntypedBest::State {
  std::shared_ptr<Bests> bests;
  Cell* cell = nullptr;
};

detail::UntypedBest::UntypedBest(Service& service, const std::string& name,
                                 const std::string& score_type, Goal goal, std::uint64_t worst)
    : state_(std::make_unique<State>(State{features::objects::binding_of<Bests>(service)})) {
  const std::string type = score_type + (goal == Goal::minimize ? ", minimize" : ", maximize");
  state_->cell = &state_->bests->open_best(name, type, worst);
  const auto saves = features::objects::binding_of<features::saves::SaveDriver>(service);
  if (saves->is_on()) saves->declare_best(name, type);
  bound_ = &state_->cell->key;
}

detail::UntypedBest::~UntypedBest() { Bests::unwatch(*state_->cell); }

bool detail::UntypedBest::offer(std::uint64_t key, const Payload& witness) {
  return state_->bests->offer(*state_->cell, key, witness);
}

std::optional<std::pair<std::uint64_t, Content>> detail::UntypedBest::current() const {
  const auto entry = Bests::current(*state_->cell);
  if (!entry) return std::nullopt;
  return std::pair(entry->key, witness_of(*entry));
}

void detail::UntypedBest::on_improved(OnImproved function) {
  if (!function) return Bests::unwatch(*state_->cell);
  state_->bests->watch(*state_->cell,
                       [function = std::move(function)](const features::best::Entry& entry) {
                         function(entry.key, witness_of(entry));
                       });
}

void detail::UntypedBest::refuse_nan() const {
  throw Error(Errc::invalid_argument, "the score offered to \"" + state_->cell->name +
                                          "\" is NaN, which is neither better nor worse than any");
}

struct Stop::State {
  std::shared_ptr<Bests> bests;
  Cell* cell = nullptr;
  std::stop_source source;
  std::once_flag has_token;
};

Stop::Stop(Service& service, const std::string& name) : state_(std::make_unique<State>()) {
  state_->bests = features::objects::binding_of<Bests>(service);
  state_->cell = &state_->bests->open_stop(name);
  key_ = &state_->cell->key;
}

Stop::~Stop() { Bests::unwatch(*state_->cell); }

void Stop::request(Payload reason) {
  std::stop_source source = state_->source;  // a thread that sees the request may destroy this
  state_->bests->offer(*state_->cell, 0, reason);
  source.request_stop();
}

std::stop_token Stop::token() const {
  std::call_once(state_->has_token, [this] {
    state_->bests->watch(*state_->cell, [source = state_->source](const features::best::Entry&) {
      std::stop_source(source).request_stop();
    });
  });
  if (requested()) state_->source.request_stop();
  return state_->source.get_token();
}

std::optional<Content> Stop::reason() const {
  const auto entry = Bests::current(*state_->cell);
  if (!entry) return std::nullopt;
  return witness_of(*entry);
}

}  // namespace skipring
