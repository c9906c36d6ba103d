#include "plan.hpp"

#include <algorithm>

namespace skipring::sim {
namespace {

using namespace std::chrono_literals;

// Work grows with origins times ranks, so larger jobs get only a few origins.
constexpr int most_ranks_all_origins = 32;
constexpr int origins_of_large_job = 4;
// Beyond this, a run leaves out what costs every rank a timer, and the direct route.
constexpr int most_ranks_all_features = 256;

void choose_machine(Plan& plan, const Request& request, Random& random) {
  plan.ranks = request.ranks ? *request.ranks : random.one_of({1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 9});
  if (!request.ranks && random.one_in(40)) plan.ranks = random.between(10, 20);

  if (plan.views_change()) plan.spares = random.one_of({0, 0, 1, 2, 3});

  if (plan.loses_node) {
    // Enough ranks for a node to hold one with the next two, and mostly enough spares to go on.
    if (!request.ranks) plan.ranks = random.between(4, 9);
    plan.spares = random.one_of({0, 3, 4, 5});
  }

  const int processes = plan.ranks + plan.spares;
  const int nodes =
      plan.loses_node ? random.between(2, 4) : random.between(1, std::max(1, processes / 2));
  for (int process = 0; process < processes; ++process) plan.node_of.push_back(random.below(nodes));
  if (random.one_in(2)) std::ranges::sort(plan.node_of);

  Route route = random.one_of({Route::skip_ring, Route::skip_ring, Route::binomial, Route::direct,
                               Route::node_relay, Route::automatic});
  if (route == Route::direct && plan.ranks > most_ranks_all_features) route = Route::skip_ring;
  plan.config.route = request.route.value_or(route);
  plan.config.crossovers.direct_max_ranks = random.between(1, 5);
  plan.config.crossovers.relay_min_nodes = random.between(2, 3);
}

void choose_sizes(Plan& plan, Random& random) {
  protocol::Config& config = plan.config;
  config.first_counter = random.one_of<std::uint64_t>({0, (1ULL << 31) - 3, (1ULL << 32) - 3});
  config.frame_bytes = random.one_of<std::size_t>({64, 128, 512, 4096, 64 << 10});
  config.chunk_bytes = random.one_of<std::size_t>({16, 64, 1024, 1 << 20});
  config.window_bytes = random.one_of<std::size_t>({1, 64, 256, 4096, 1 << 20});
  config.all_windows_bytes = 4 * config.window_bytes;  // so that windows change with the size
  config.pipeline_chunks = random.one_of<std::size_t>({1, 2, 8});
  plan.inbox_limit_bytes = random.one_of<std::size_t>({0, 64, 512, 1 << 20});
  config.handler_limit_bytes = plan.inbox_limit_bytes;
  for (const int channel : channels_handled) config.handled_channels.set(channel);
  config.proposal_limit_bytes = random.one_of<std::size_t>({0, 300, 2000, 1 << 20});
  plan.largest_payload_bytes =
      std::min(random.one_of<std::size_t>({8, 100, 600, 5000}), 6 * config.chunk_bytes);
  if (plan.ranks > most_ranks_all_features) {
    plan.largest_payload_bytes =
        std::min({plan.largest_payload_bytes, 2 * config.chunk_bytes, 200UL});
  }
}

void choose_delays(Plan& plan, Random& random) {
  for (Time* delay : {&plan.link_delay, &plan.callback_delay, &plan.application_delay,
                      &plan.progress_delay, &plan.reading_delay}) {
    *delay = random.one_of<Time>({100ns, 1us, 1us, 4us});
  }
  plan.reading_delay *= 4;
  if (random.one_in(2)) plan.slow_links_salt = random.next();
  plan.longest_delay = Random::longest_delay_factor *
                       std::max({plan.link_delay * Plan::slow_link_factor, plan.callback_delay,
                                 plan.application_delay, plan.progress_delay, plan.reading_delay});
}

void choose_work(Plan& plan, Random& random) {
  const bool large = plan.ranks > most_ranks_all_origins;
  plan.is_origin.assign(plan.node_of.size(), !large);
  for (int i = 0; large && i < origins_of_large_job; ++i) {
    plan.is_origin[random.below(plan.ranks)] = true;
  }

  plan.deeds = {Deed::broadcast, Deed::propose};
  if (!large) plan.deeds = {random.from(plan.deeds)};
  for (const Deed deed : {Deed::broadcast, Deed::broadcast, Deed::send, Deed::propose,
                          Deed::propose, Deed::feature, Deed::flush, Deed::hold}) {
    plan.deeds.insert(plan.deeds.end(), random.below(3), deed);
  }

  for (int count = random.below(large ? 3 : 4); count > 0; --count) {
    Meeting& meeting = plan.meetings.emplace_back();
    meeting.quiet = random.one_in(2);
    meeting.channel = random.from(channels_used);
    meeting.mismatched = random.one_in(8);
  }
  const int phases = static_cast<int>(plan.meetings.size()) + 1;
  const int origins = large ? origins_of_large_job : plan.ranks;
  plan.deeds_per_phase = 1 + (large ? 12 : random.one_of({4, 20, 50})) / (phases * origins);
  plan.reactions = large ? 3 : random.one_of({0, 4, 12});
  plan.early_shutdowns = random.one_in(3);

  plan.mixed_callbacks = random.one_in(3);
  plan.handler_odds = random.one_of({0, 1, 2, 4});
  if (!large) plan.proposals_at_once = random.one_of({1, 1, 1, 3, 8});
  plan.keys = random.below(4);
  plan.veto_odds = random.one_of({0, 2, 6});
  plan.timeout_odds = random.one_of({0, 0, 2, 6});
  plan.stubborn_judges = random.one_in(2);
}

void choose_troubles(Plan& plan, Random& random) {
  const bool has_quiet_round = std::ranges::any_of(plan.meetings, &Meeting::quiet);
  if (random.one_in(4)) plan.deaf_channel = random.from(channels_used);
  if (plan.deaf_channel < 0 && random.one_in(3)) plan.closing_channel = channels_used[0];
  if (!has_quiet_round && random.one_in(3)) plan.deaf_process = random.below(plan.ranks);
  plan.blocking_decisions = !plan.views_change() && random.one_in(4);
  if (plan.faults || plan.ranks > most_ranks_all_features) return;
  if (random.one_in(20)) {
    plan.aborter = random.below(plan.ranks);
  } else if (plan.ranks > 1 && !plan.views_change() && random.one_in(8)) {
    plan.obstacle = random.one_of({Obstacle::judge, Obstacle::on_decision, Obstacle::on_message,
                                   Obstacle::hold, Obstacle::shutdown});
    plan.obstructor = random.below(plan.ranks);
    plan.config.stall_timeout = plan.longest_delay / random.one_of({1, 8});
    // These would give an obstructed run a second cause, which a report may rightly name instead.
    plan.blocking_decisions = plan.stubborn_judges = false;
    plan.deaf_process = -1;
  }
}

void choose_upheavals(Plan& plan, Random& random) {
  if (plan.resizes > 0) {
    plan.deeds.insert(plan.deeds.end(), 1 + plan.deeds.size() / 4, Deed::resize);
    plan.config.can_spawn = random.one_in(2);
  }
  plan.config.survive_failures = plan.faults;
  plan.config.change_fan_out = random.one_of({1, 2, 2, 3, 8});
  // Long enough for any ping and its answer, so that only a fault leads to suspicion.
  plan.config.failure_timeout = 6 * plan.longest_delay;
  plan.send_errors = plan.faults && !random.one_in(3);
  plan.forgets_excluded = random.one_in(2);
  if (plan.ranks <= most_ranks_all_origins && random.one_in(10))
    plan.config.stall_timeout = plan.longest_delay;
}

}  // namespace

Plan::Plan(const Request& request, Upheaval upheaval, Random& random) {
  const bool is_for_features = upheaval == Upheaval::by_seed;
  if (is_for_features) {
    upheaval =
        random.one_of({Upheaval::none, Upheaval::resizes, Upheaval::faults, Upheaval::faults});
  }
  faults = upheaval == Upheaval::faults;
  if (upheaval == Upheaval::resizes || (faults && random.one_in(3))) resizes = random.between(1, 4);
  loses_node = faults && random.one_in(5);
  choose_machine(*this, request, random);
  choose_sizes(*this, random);
  choose_delays(*this, random);
  choose_work(*this, random);
  if (is_for_features) deeds.insert(deeds.end(), deeds.size(), Deed::feature);
  choose_troubles(*this, random);
  if (views_change()) choose_upheavals(*this, random);
}

void Plan::add_meetings(int scenario, int count, Random& random) {
  for (; count > 0; --count) {
    meetings.insert(meetings.begin() + random.below(std::ssize(meetings) + 1),
                    {.scenario = scenario});
    deaf_process = -1;  // it would wait there for the senders that it holds up
  }
}

std::string Plan::describe() const {
  return std::to_string(ranks) + " ranks, " + std::to_string(spares) + " spares, route " +
         topology::name_of(config.route) + ", frames of " + std::to_string(config.frame_bytes) +
         " B, chunks of " + std::to_string(config.chunk_bytes) + " B, windows of " +
         std::to_string(config.window_bytes) + " B";
}

}  // namespace skipring::sim
