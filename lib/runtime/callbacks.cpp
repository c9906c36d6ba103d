#include "runtime/callbacks.hpp"

#include "runtime/access.hpp"
#include "runtime/core.hpp"
#include "runtime/engine.hpp"
#include "runtime/exceptions.hpp"
#include "runtime/inside.hpp"

namespace skipring::runtime {

using protocol::Generation;

std::optional<Errc> Callbacks::swallow_exception() {
  try {
    throw;
  } catch (const Error& error) {
    const auto failure = core_.status().failure();
    if (failure && std::string_view(error.what()) == failure->error().what()) {
      failure->mark_swallowed();
    }
    return error.code();
  } catch (...) {
    return std::nullopt;
  }
}

template <class Function>
void Callbacks::call(const char* name, Generation generation, Function function) {
  const Inside inside(core_);
  const Running outer = std::exchange(running_callback, {&core_, generation});
  try {
    function();
  } catch (...) {
    const std::string text = std::string(name) + " threw: " + current_exception_text();
    if (swallow_exception() == Errc::closed && core_.status().removed()) {
      // It tried to send from a rank that has left, which is no fault of the others.
      core_.log().write(LogLevel::warn, text);
    } else {
      core_.fail(text);
    }
  }
  running_callback = outer;
}

void Callbacks::set_skipped(ProposalId id, bool skipped) {
  if (!skipped && skipped_count_ == 0) return;
  const std::lock_guard lock(mutex_);
  if (skipped) {
    skipped_.insert(id);
  } else {
    skipped_.erase(id);
  }
  skipped_count_ = skipped_.size();
}

bool Callbacks::is_skipped(ProposalId id) {
  if (skipped_count_ == 0) return false;
  const std::lock_guard lock(mutex_);
  return skipped_.contains(id);
}

Task Callbacks::judge(const protocol::Case& proposal) {
  Proposal shown;
  detail::Access::fill(shown, proposal);
  return [this, shown = std::move(shown), generation = proposal.generation] {
    if (core_.status().failed()) return;
    call("the judge", generation, [&] {
      Vote vote = false;
      try {
        const Trace::Span span(core_.trace(), "judge", &shown);
        if (!is_skipped(shown.id())) vote = core_.options().judge(shown);
      } catch (...) {
        swallow_exception();
        vote = Vote::reject(current_exception_text());
      }
      core_.tell(Judged{shown.id(), std::move(vote)});
    });
  };
}

Task Callbacks::report(const protocol::Case& proposal) {
  return [this, decision = detail::Access::decision(proposal), generation = proposal.generation] {
    if (core_.status().failed()) return;
    call("on_decision", generation, [&] {
      const Trace::Span span(core_.trace(), "on_decision", &decision);
      core_.options().on_decision(decision);
    });
    core_.tell([decision](Engine& engine, Generation) { engine.reported(decision); });
  };
}

Task Callbacks::pass_view(const protocol::ViewBarrier& barrier) {
  return [this, barrier] {
    const Options& options = core_.options();
    const auto run = [this](const char* name, bool wanted, auto function) {
      if (!wanted || core_.status().failed()) return;
      const Trace::Span span(core_.trace(), name);
      call(name, 0, function);
    };
    wire::Slice saved;
    core_.membership().show(barrier.change);
    run("load_state", barrier.load_state && options.load_state,
        [&] { options.load_state(barrier.load_state->bytes()); });
    run("save_state", barrier.save_state && options.save_state,
        [&] { saved = wire::adopt(options.save_state()); });
    run("on_view", options.on_view != nullptr, [&] { options.on_view(barrier.change.view); });
    core_.tell([saved](Engine& engine, Generation) { engine.view_passed(saved); });
  };
}

Task Callbacks::hand_over(const View& next) {
  return [this, next] {
    if (core_.status().failed()) return;
    const Trace::Span span(core_.trace(), "hand_over");
    call("hand_over", 0, [&] { core_.options().hand_over(next); });
    core_.tell(
        [size = next.members.back() + 1](Engine& engine, Generation) { engine.handed_over(size); });
  };
}

Task Callbacks::continuation(Task function, std::optional<Generation> counted) {
  return [this, function = std::move(function), counted]() mutable {
    call("a future's continuation", counted.value_or(protocol::from_application), [&] {
      const Trace::Span span(core_.trace(), "then");
      std::exchange(function, {})();
    });
    if (!counted) return;
    core_.tell([generation = *counted](Engine& engine, Generation) {
      engine.continuation_ended(generation);
    });
  };
}

}  // namespace skipring::runtime
