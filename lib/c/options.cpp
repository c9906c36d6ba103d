// From skipring_options to Options, with the calls that its callbacks make.
#include "c/boundary.hpp"
#include "c/items.hpp"

#include <limits>
#include <utility>

struct skipring_vote {
  std::optional<std::int64_t> value;
  std::string reason;
};

struct skipring_task {
  skipring::Task run;
};

namespace skipring::c {
namespace {

template <class T>
void set_if_given(std::optional<T>& setting, std::int64_t value, const char* name) {
  if (value == SKIPRING_UNSET) return;
  std::int64_t largest = std::numeric_limits<std::int64_t>::max();
  if constexpr (std::same_as<T, int> || std::same_as<T, bool>) {
    largest = std::numeric_limits<T>::max();
  }
  if (value < 0 || value > largest) {
    throw_invalid(std::string("the tuning value ") + name + " is " + std::to_string(value) +
                  "; give 0 to " + std::to_string(largest) + ", or SKIPRING_UNSET");
  }
  setting = static_cast<T>(value);
}

Tuning to_tuning(const skipring_tuning* given) {
  const auto from = read_struct(given, skipring_default_tuning(), "tuning");
  Tuning to;
  set_if_given(to.max_message_bytes, from.max_message_bytes, "max_message_bytes");
  set_if_given(to.window_bytes, from.window_bytes, "window_bytes");
  set_if_given(to.frame_bytes, from.frame_bytes, "frame_bytes");
  set_if_given(to.chunk_bytes, from.chunk_bytes, "chunk_bytes");
  set_if_given(to.pipeline_chunks, from.pipeline_chunks, "pipeline_chunks");
  set_if_given(to.direct_max_ranks, from.direct_max_ranks, "direct_max_ranks");
  set_if_given(to.relay_min_nodes, from.relay_min_nodes, "relay_min_nodes");
  set_if_given(to.spin, from.spin, "spin");
  set_if_given(to.progress_core, from.progress_core, "progress_core");
  set_if_given(to.poll_interval, from.poll_interval_ns, "poll_interval_ns");
  set_if_given(to.stall_timeout, from.stall_timeout_ns, "stall_timeout_ns");
  set_if_given(to.failure_timeout, from.failure_timeout_ns, "failure_timeout_ns");
  set_if_given(to.waiters_drive, from.waiters_drive, "waiters_drive");
  set_if_given(to.wake_socket, from.wake_socket, "wake_socket");
  set_if_given(to.save_interval, from.save_interval_ns, "save_interval_ns");
  return to;
}

std::vector<std::string> to_strings(const char* const* list) {
  std::vector<std::string> strings;
  for (; list != nullptr && *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

SpawnOptions to_spawn_options(const skipring_spawn_options* given) {
  const auto from = read_struct(given, skipring_default_spawn_options(), "spawn_options");
  return {.command = to_strings(from.command),
          .hosts = to_strings(from.hosts),
          .group_size = from.group_size,
          .parallel = from.parallel};
}

Vote ask_judge(decltype(skipring_options::judge) judge, const Proposal& proposal, void* context) {
  const ProposalItem item(proposal);
  skipring_vote vote;
  int verdict = SKIPRING_REJECT;
  call_back([&] { verdict = judge(&item, &vote, context); });
  if (verdict != SKIPRING_APPROVE) return Vote::reject(std::move(vote.reason));
  return vote.value ? Vote::approve(*vote.value) : Vote(true);
}

template <class Item, class Value, class Struct>
std::function<void(const Value&)> showing(void (*function)(const Struct*, void*), void* context) {
  if (function == nullptr) return {};
  return [function, context](const Value& value) {
    const Item item(value);
    call_back(function, &item, context);
  };
}

decltype(Options::on_message) to_handlers(const skipring_options& from) {
  decltype(Options::on_message) handlers;
  if (from.handler_count == 0) return handlers;
  for (const skipring_handler& handler :
       std::span(&required(from.handlers, "handlers with a handler_count"), from.handler_count)) {
    auto function = showing<LentMessage, Message>(handler.on_message, from.context);
    if (!handlers.emplace(handler.channel, std::move(function)).second) {
      throw_invalid("channel " + std::to_string(handler.channel) + " has two handlers");
    }
  }
  return handlers;
}

}  // namespace

Options to_options(const skipring_options* given) {
  const auto from = read_struct(given, skipring_default_options(), "options");
  void* context = from.context;
  Options to;
  to.keep_decisions = from.keep_decisions;
  to.callback_threads = from.callback_threads;
  static_assert(static_cast<int>(Route::node_relay) == SKIPRING_ROUTE_NODE_RELAY);
  to.route = to_enum<Route>(from.route, SKIPRING_ROUTE_NODE_RELAY, "route");
  to.inbox_limit_bytes = from.inbox_limit_bytes;
  to.survive_failures = from.survive_failures;
  to.spares = from.spares;
  to.tuning = to_tuning(from.tuning);
  to.spawn = to_spawn_options(from.spawn);
  to.on_decision = showing<DecisionItem, Decision>(from.on_decision, context);
  to.on_view = showing<ViewItem, View>(from.on_view, context);
  to.hand_over = showing<ViewItem, View>(from.hand_over, context);
  to.on_message = to_handlers(from);
  if (from.save_directory != nullptr) to.save_directory = from.save_directory;
  if (const auto judge = from.judge) {
    to.judge = [=](const Proposal& proposal) { return ask_judge(judge, proposal, context); };
  }
  if (const auto executor = from.executor) {
    to.executor = [=](Task task) {
      auto handle = std::make_unique<skipring_task>();
      handle->run = std::move(task);
      call_back(executor, handle.release(), context);
    };
  }
  if (const auto save = from.save_state) {
    to.save_state = [=] { return collect(save, context); };
  }
  if (const auto load = from.load_state) {
    to.load_state = [=](std::span<const std::byte> state) {
      call_back(load, state.data(), state.size(), context);
    };
  }
  if (const auto log = from.log) {
    static_assert(static_cast<int>(LogLevel::error) == SKIPRING_LOG_ERROR);
    to.on_log = [=](LogLevel level, std::string_view line) {
      log(static_cast<skipring_log_level>(level), std::string(line).c_str(), context);
    };
  }
  return to;
}

}  // namespace skipring::c

using namespace skipring::c;

skipring_status skipring_vote_set_value(skipring_vote* vote, int64_t value) {
  return guarded(__func__, [&] { required(vote, "vote").value = value; });
}

skipring_status skipring_vote_set_reason(skipring_vote* vote, const char* reason) {
  return guarded(__func__, [&] { required(vote, "vote").reason = &required(reason, "reason"); });
}

skipring_status skipring_task_run(skipring_task* task) {
  return guarded(__func__, [&] { reclaim(task, "task")->run(); });
}
