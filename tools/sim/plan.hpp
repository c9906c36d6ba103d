// What a seed decides before a run begins. Each run leaves out some kinds of event and overdoes
// others, which reaches more states than the same mixture every time would.
#pragma once

#include "protocol/types.hpp"
#include "random.hpp"
#include "sim.hpp"

#include <array>
#include <vector>

namespace skipring::sim {

using protocol::Time;

inline constexpr std::array<int, 3> channels_used{0, 1, protocol::user_channels - 1};
inline constexpr std::array<int, 2> channels_handled{2, protocol::user_channels - 2};

/// What an application's thread or callback may do.
enum class Deed { broadcast, send, propose, feature, flush, hold, resize };

/// A call that all ranks make in the same order, unless they have shut down.
struct Meeting {
  bool quiet = false;  ///< pop_until_quiet(), else quiesce()
  int channel = 0;
  bool mismatched = false;  ///< each rank picks a channel for itself
  int scenario = -1;        ///< or instead of all that, this scenario's Actor::meet()
};

/// Something that one rank puts off until a stall report has named it.
enum class Obstacle { none, judge, on_decision, on_message, hold, shutdown };

enum class Upheaval { none, resizes, faults, by_seed };

struct Plan {
  Plan(const Request& request, Upheaval upheaval, Random& random);
  /// Puts a scenario's collective calls among the others.
  void add_meetings(int scenario, int count, Random& random);
  std::string describe() const;
  bool views_change() const { return faults || resizes > 0; }

  int ranks = 1;
  int spares = 0;
  std::vector<int> node_of;
  protocol::Config config;       ///< each process varies what need not agree
  bool mixed_callbacks = false;  ///< some ranks have no judge, or no on_decision

  // The usual delays.
  Time link_delay{}, callback_delay{}, application_delay{}, progress_delay{}, reading_delay{};
  std::uint64_t slow_links_salt = 0;  ///< picks the links that are slower still; 0 for none
  static constexpr int slow_link_factor = 8;
  /// No single step takes longer, unless a fault holds it up.
  Time longest_delay{};

  std::vector<bool> is_origin;  ///< by process; the others only receive, vote and meet
  std::vector<Deed> deeds;      ///< drawn from evenly, so repeats are weights
  int deeds_per_phase = 0;
  int reactions = 0;  ///< how many deeds all callbacks and readers together may add
  std::vector<Meeting> meetings;
  bool early_shutdowns = false;

  std::size_t largest_payload_bytes = 0;
  std::size_t inbox_limit_bytes = 0;
  int deaf_channel = -1;     ///< nobody reads it, so senders only try
  int deaf_process = -1;     ///< reads nothing: only its quiesce and shutdown let the senders go on
  int closing_channel = -1;  ///< nobody reads it, senders wait, and each rank closes it some time
  int handler_odds = 0;      ///< one message in so many goes to a handler; 0 for none

  int proposals_at_once = 1;  ///< the most that one deed submits
  int keys = 0;
  int veto_odds = 0, timeout_odds = 0;  ///< one proposal in so many; 0 for none
  bool stubborn_judges = false;         ///< judges that return only once the outcome is known
  bool blocking_decisions = false;      ///< on_decision waits for all ranks, like a collective call

  Obstacle obstacle = Obstacle::none;
  int obstructor = -1;
  int aborter = -1;

  bool faults = false;
  bool loses_node = false;  ///< one of the faults kills all processes of a node
  int resizes = 0;
  int fewest_ranks = 1;           ///< that a resize asks for
  bool send_errors = false;       ///< else only silence betrays a death
  bool forgets_excluded = false;  ///< the transport drops what an excluded process sends
};

}  // namespace skipring::sim
