#pragma once

#include <skipring/proposal.hpp>
#include <skipring/tuning.hpp>
#include <skipring/view.hpp>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace spdlog::sinks {
class sink;
}

namespace skipring {

using Task = std::function<void()>;

/// No line has the level `off`, which SKIPRING_LOG takes to silence the log.
enum class LogLevel { trace, debug, info, warn, error, off };

struct SendOptions {
  int channel = 0;       ///< 0 to 255, each with an inbox of its own
  bool to_self = false;  ///< a broadcast reaches its origin too
};

/// How resize() starts processes when the spares are too few. The lowest rank's values count.
struct SpawnOptions {
  /// The program and its arguments, at the same path on every host. Empty: this process's own.
  std::vector<std::string> command{};
  /// Each is "name" or "name:size", where size overrides `group_size`. A new group goes to the
  /// host that is least full. Without a name, or without any hosts, MPI chooses.
  std::vector<std::string> hosts{};
  /// How many processes start together. They can also exit only together.
  int group_size = 1;
  /// False: one rank starts the groups one after another, for systems that allow no other way.
  bool parallel = true;
};

/// Callbacks may start before the service's constructor returns and run until its destructor
/// does, so what they use must outlive the service. If one other than the judge throws, the
/// service fails on every rank.
struct Options {
  /// Votes on each proposal, this rank's own too. If it throws, that is a veto. None: approve.
  std::function<Vote(const Proposal&)> judge{};
  /// Learns each outcome, one at a time; approvals come in the same order on every rank.
  std::function<void(const Decision&)> on_decision{};
  /// Also queue each decision in Service::decisions(), until it is read.
  bool keep_decisions = false;
  /// How many callbacks may run at once. 0: only inside run_callbacks(), and on the constructing
  /// thread while it waits for a future, an inbox, a call of Collectives or shutdown().
  int callback_threads = 1;
  /// Hands each callback to the application's own pool, at most `callback_threads` at once.
  std::function<void(Task)> executor{};
  /// Must agree on all ranks.
  Route route = Route::automatic;
  /// An inbox with more than this unread makes its channel's senders wait.
  std::size_t inbox_limit_bytes = 256 << 20;
  /// Go on when ranks die. Needs Environment and skipring-launch. Must agree on all ranks.
  bool survive_failures = false;
  /// The communicator's last ranks stand by in the constructor. Must agree on all ranks.
  int spares = 0;
  /// Learns each view, the first too, at the same point among the approvals on every member.
  std::function<void(const View&)> on_view{};
  /// Runs on one member when ranks join, and gives them their state.
  std::function<std::vector<std::byte>()> save_state{};
  /// Runs on a rank that joins, before its constructor returns.
  std::function<void(std::span<const std::byte>)> load_state{};
  /// Runs on a rank that resize() is about to remove, given the view to come. What it sends is in
  /// the members' inboxes before they learn that view.
  std::function<void(const View&)> hand_over{};
  /// Where the service's log goes, instead of standard error.
  std::shared_ptr<spdlog::sinks::sink> log_sink{};
  Tuning tuning{};
  SpawnOptions spawn{};
  /// Gets the service's log instead of standard error, one line at a time, on a thread of its own.
  /// If it throws, that line is lost.
  std::function<void(LogLevel, std::string_view)> on_log{};
  /// Handlers by channel, which get its messages instead of its inbox: one at a time, in order, and
  /// never beside on_view or the state callbacks. A message is lent; a copy of it may be kept.
  std::map<int, std::function<void(const Message&)>> on_message{};
  /// Where checkpoints, the entries of Best objects and the runs of pools are saved. A job that is
  /// started again goes on from there. All ranks give the same, and see the same files in it.
  std::filesystem::path save_directory{};
};

}  // namespace skipring
