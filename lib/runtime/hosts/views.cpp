#include "runtime/hosts/views.hpp"

#include "threads/scheduling.hpp"
#include "topology/route_names.hpp"
#include "transport/spawn/spawn.hpp"
#include "transport/survival/launcher.hpp"

namespace skipring::runtime {
namespace {

std::string list_of(const std::vector<int>& ranks) {
  std::string text;
  for (const int rank : ranks) text.append(text.empty() ? "" : " ").append(std::to_string(rank));
  return "[" + text + "]";
}

/// Spares sleep, so they are no rivals for a core.
void note_crowding(const transport::Network& network, const protocol::Layout& layout) {
  threads::home::note(network.crowding([&](int process) { return layout.rank_of(process) >= 0; }));
}

}  // namespace

Views::Views(const Context& context, protocol::Node& node, Links& links, Spawner& spawner)
    : context_(context), gate_(context.gate), node_(node), links_(links), spawner_(spawner) {}

void Views::start(const std::shared_ptr<const protocol::Layout>& layout, int process) {
  if (!layout) return;
  size_windows(*layout);
  if (layout->rank_of(process) >= 0) note_crowding(links_.network(), *layout);
  gate_.membership.enter(protocol::first_view(layout, process));
  // The first callback may start as soon as the node does, so that waits for the first turn.
  gate_.submit(Command{[this, layout](Generation) { node_.start(layout); }});
}

void Views::size_windows(const protocol::Layout& layout) {
  gate_.outbox.windows.set_size(node_.config().window_among(layout.members().size()));
}

void Views::enter_view(const protocol::ViewChange& change) {
  const int rank_before = gate_.membership.rank();
  gate_.membership.enter(change);
  if (rank_before < 0 && change.rank >= 0) {
    context_.observer.log.set_rank(change.rank);
    transport::tell_launcher_rank(change.rank);
  }

  // Ranks that a resize removes are alive, and may still need an answer.
  if (layout_ && !change.resized) {
    for (const int process : layout_->processes()) {
      if (change.layout->index_of(process) < 0) links_.network().forget(process);
    }
  }
  layout_ = change.layout;
  size_windows(*layout_);
  if (change.rank >= 0) note_crowding(links_.network(), *layout_);
  gate_.announce(topic::windows);
  if (context_.observer.trace) context_.observer.trace->entered(change);
  log_view(change.view);
}

void Views::log_view(const View& view) const {
  const observe::Log& log = context_.observer.log;
  const LogLevel level = view.epoch == 0 ? LogLevel::debug : LogLevel::info;
  if (!log.enabled(level)) return;
  log.write(level, "view " + std::to_string(view.epoch) + ": members " + list_of(view.members) +
                       ", left " + list_of(view.left) + ", route " +
                       topology::name_of(layout_->route()));
}

void Views::pass_view(const protocol::ViewBarrier& barrier) {
  const Options& options = context_.options;
  if (options.on_view || (barrier.load_state && options.load_state) ||
      (barrier.save_state && options.save_state)) {
    context_.callbacks.post_serial([this, barrier] { run_view_callbacks(barrier); });
  } else {
    context_.observer.counters.callbacks_started.add();
    run_view_callbacks(barrier);  // none of the application's code runs
  }
}

void Views::run_view_callbacks(const protocol::ViewBarrier& barrier) {
  const Options& options = context_.options;
  Callbacks& callbacks = context_.callbacks;
  wire::Slice saved;
  gate_.membership.show(barrier.change);
  if (barrier.load_state && options.load_state) {
    callbacks.call_traced("load_state", 0,
                          [&] { options.load_state(barrier.load_state->bytes()); });
  }
  if (barrier.save_state && options.save_state) {
    callbacks.call_traced("save_state", 0, [&] { saved = wire::adopt(options.save_state()); });
  }
  if (options.on_view) {
    callbacks.call_traced("on_view", 0, [&] { options.on_view(barrier.change.view); });
  }
  gate_.answer([this, saved] {
    if (gate_.status.failed()) return;
    node_.view_passed(saved);
    joined_ = true;
    gate_.announce(topic::status);
  });
}

Future<View> Views::resize(int size) {
  return context_.promises.request<View>([this, size](Owed owed, Generation cause) {
    resizes_[++tokens_] = std::move(owed);
    node_.resize(tokens_, size, cause);
  });
}

void Views::prepare_resize(const View& next) {
  const int next_size = next.members.back() + 1;
  const bool leaves = gate_.membership.rank() >= next_size;
  if (!leaves || !context_.options.hand_over || handed_over_) return close_for_resize(next_size);
  // After a death the ranks prepare again, and that closing too waits for the one hand_over.
  closings_.push_back(next_size);
  if (closings_.size() > 1) return;
  context_.callbacks.post_serial([this, next] {
    if (gate_.status.failed()) return;
    context_.callbacks.call_traced("hand_over", 0, [&] { context_.options.hand_over(next); });
    gate_.answer([this] {
      handed_over_ = true;
      for (const int size : std::exchange(closings_, {})) close_for_resize(size);
    });
  });
}

void Views::close_for_resize(int next_size) {
  gate_.membership.refuse_from(next_size);
  if (gate_.membership.rank() >= next_size) gate_.status.begin_leaving();
  gate_.announce(topic::windows);
  // Through the outbox, so that it comes after every submission that was admitted.
  gate_.tell([this](Generation) { node_.resize_prepared(); });
}

void Views::resize_ended(std::uint64_t token, const std::optional<Error>& error) {
  const auto owed = resizes_.extract(token);
  if (error) {
    context_.promises.fail(owed.mapped(), *error);
  } else {
    context_.promises.keep(owed.mapped(), gate_.membership.shown().view);
  }
}

void Views::abandon_futures() {
  for (const auto& [token, owed] : resizes_) context_.promises.abandon(owed);
  resizes_.clear();
}

void Views::spawn(int count) {
  const observe::Log& log = context_.observer.log;
  log.write(LogLevel::info, "spawning " + std::to_string(count) + " processes");
  const auto warning = transport::spawn_warning();
  if (warning && gate_.membership.rank() == node_.layout()->members().front()) {
    log.write(LogLevel::warn, *warning);
  }
  spawner_.start(links_.network(), *node_.layout(), count);
}

}  // namespace skipring::runtime
