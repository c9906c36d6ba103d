// A simulated process's part in changes of view.
#include "process.hpp"

namespace skipring::sim {
namespace {

struct SavedState {
  ProposalLedger::Log log;
  MessageLedger::Handled handled;
  std::string padding;  ///< can make it a large message
  SKIPRING_FIELDS(log, handled, padding)
};

// E1 does not count the callbacks of a view, which no rank began.
constexpr Cause view_callback{0, std::numeric_limits<std::uint64_t>::max()};

}  // namespace

void Process::enter_view(const protocol::ViewChange& change) {
  if (standing_.layout && !change.resized && world_.plan.forgets_excluded) {
    for (const int process : standing_.layout->processes()) {
      if (change.layout->index_of(process) < 0) world_.faults.forget(number_, process);
    }
  }
  world_.views.entered(number_, change);
  spawn_calls_ = 0;
  forget_overflows();
  application_.refuse_from(std::numeric_limits<int>::max());
  if (change.view.epoch == 0 && change.rank >= 0) application_.start();
}

void Process::pass_view(const protocol::ViewBarrier& barrier) {
  world_.views.barrier_reached(number_, barrier);
  queue_view_callback([this, epoch = barrier.change.view.epoch, state = barrier.load_state,
                       saves = barrier.save_state] {
    MessageLedger::Handled& handled = world_.messages.handled_by(number_);
    if (state) {
      auto loaded = wire::decode<SavedState>(*state);
      world_.proposals.loaded(number_, std::move(loaded.log));
      handled = std::move(loaded.handled);
      world_.totals["handled broadcasts passed on as state"] += handled.size();
    }
    const ProposalLedger::Log& log = world_.proposals.log_of(number_);
    world_.views.passed(number_, epoch, log, handled);
    wire::Slice saved;
    if (saves) {
      const std::size_t padding = world_.random.below(world_.plan.largest_payload_bytes);
      saved = wire::encode(SavedState{log, handled, std::string(padding, ' ')});
    }
    if (epoch > 0) application_.react(view_callback);
    node_.view_passed(saved);
    if (state) application_.start();
  });
}

void Process::prepare_resize(const View& next) {
  const int size = next.members.back() + 1;
  world_.audit.note(number_, "prepares for ", size, " ranks");
  const auto close = [this, size] {
    application_.refuse_from(size);
    post(world_.random.delay(world_.plan.progress_delay), [this] {
      standing_.may_be_paused = true;
      node_.resize_prepared();
    });
  };
  if (standing_.rank < size) return close();
  standing_.leaves_for = size;
  queue_view_callback([this, close, heir = next.members.front()] {
    application_.hand_over(heir, view_callback);
    close();
  });
}

void Process::resize_ended(std::uint64_t token, const std::optional<Error>& error) {
  world_.views.resize_ended(number_, token, error);
  application_.wake();
}

void Process::spawn(int count) {
  world_.audit.note(number_, "joins in spawning ", count, " processes");
  world_.spawner.call(number_, {standing_.view, spawn_calls_++}, count);
}

void Process::stop(Time duration) {
  if (std::exchange(stopped_, true)) return;
  world_.agenda.after(duration, [this] {
    world_.audit.note(number_, "resumes");
    stopped_ = false;
    for (const Action& action : std::exchange(after_stop_, {})) run(action);
  });
}

}  // namespace skipring::sim
