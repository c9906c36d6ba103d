#include "runtime/setup.hpp"

#include <skipring/error.hpp>

#include "runtime/growth.hpp"
#include "runtime/lifecycle.hpp"
#include "topology/spawn_plan.hpp"
#include "transport/process_manager.hpp"
#include "transport/spawn/spawn.hpp"
#include "transport/survival/launcher.hpp"

#include <numeric>

namespace skipring::runtime {
namespace {

struct Term {
  const char* name;
  std::int64_t value;
};

auto terms_of(const Options& options, const Settings& settings) {
  return std::to_array<Term>({
      {"the library's wire format", wire::wire_version},
      {"Options::route", static_cast<int>(settings.route)},
      {"Options::survive_failures", options.survive_failures ? 1 : 0},
      {"Options::spares", options.spares},
      {"Tuning::direct_max_ranks", settings.crossovers.direct_max_ranks},
      {"Tuning::relay_min_nodes", settings.crossovers.relay_min_nodes},
  });
}
constexpr std::size_t term_count = std::tuple_size_v<decltype(terms_of({}, {}))>;

/// What each process tells all others.
struct Card {
  std::array<std::int64_t, term_count> terms{};
  std::uint64_t inbox_limit_bytes = 0;
  std::uint32_t has_terms = 0;
  std::uint32_t refuses = 0;
  std::uint64_t service_id = 0;  ///< the first process's counts
  std::uint64_t can_spawn = 0;
};

std::uint64_t new_service_id() {
  static std::atomic<std::uint32_t> made = 0;
  return std::uint64_t{1'000'000} * transport::world_rank() + made++ % 1'000'000;
}

void check_membership(const Options& options, int processes) {
  if (!manages_processes(options)) return;
  if (options.spares >= processes) {
    throw Error(Errc::invalid_argument, "Options::spares is " + std::to_string(options.spares) +
                                            ", which leaves none of " + std::to_string(processes) +
                                            " ranks as a member: start more ranks");
  }
  if (options.survive_failures) transport::require_survival();
  check_may_manage_processes(nullptr);
}

void check_agreement(const std::vector<Card>& cards, const std::array<Term, term_count>& terms) {
  if (!std::ranges::all_of(cards, &Card::has_terms)) return;
  for (std::size_t term = 0; term < term_count; ++term) {
    for (std::size_t rank = 1; rank < cards.size(); ++rank) {
      if (cards[rank].terms[term] == cards[0].terms[term]) continue;
      throw Error(Errc::mismatch, std::string(terms[term].name) + " is " +
                                      std::to_string(cards[0].terms[term]) + " on rank 0 but " +
                                      std::to_string(cards[rank].terms[term]) + " on rank " +
                                      std::to_string(rank) + ": make it the same on all ranks");
    }
  }
}

void check_none_refuses(const std::vector<Card>& cards) {
  for (std::size_t rank = 0; rank < cards.size(); ++rank) {
    if (cards[rank].refuses == 0) continue;
    throw Error(Errc::mismatch, "rank " + std::to_string(rank) +
                                    " refused its options; its own error names the cause");
  }
}

protocol::Config config_of(const Options& options, const Settings& settings,
                           const std::vector<Card>& cards) {
  // The windows of all origins together stay within the smallest inbox's limit.
  const std::uint64_t limit =
      std::ranges::min(cards, {}, &Card::inbox_limit_bytes).inbox_limit_bytes;
  return {
      .route = settings.route,
      .crossovers = settings.crossovers,
      .survive_failures = options.survive_failures,
      .can_spawn = std::ranges::all_of(cards, &Card::can_spawn),
      .window_bytes = settings.window_bytes,
      .all_windows_bytes = limit,
      .frame_bytes = settings.frame_bytes,
      .chunk_bytes = settings.chunk_bytes,
      .pipeline_chunks = static_cast<std::size_t>(settings.pipeline_chunks),
      .has_judge = options.judge != nullptr,
      .has_on_decision = options.on_decision != nullptr,
      .stall_timeout = settings.stall_timeout,
      .failure_timeout = settings.failure_timeout,
  };
}

// A death is hidden from mpiexec by now, but no heartbeat would notice it yet. All ranks have just
// met, so they are not merely late.
Task abort_if_late(const Settings& settings) {
  using transport::Clock;
  return [last = Clock::now(), waited = Clock::duration(),
          timeout = settings.failure_timeout]() mutable {
    // A long gap between two looks means that this process was itself suspended.
    constexpr Clock::duration longest_gap = std::chrono::milliseconds(25);
    const Clock::time_point now = Clock::now();
    waited += std::min(now - std::exchange(last, now), longest_gap);
    if (waited / 10 < timeout) return;
    abort_because("a process fell silent while the service was being constructed");
  };
}

// Bad options here fail the resize, not the job.
Setup set_up_spawned(const Options& options) {
  Setup setup;
  std::optional<std::string> refusal;
  try {
    setup.settings = resolve_settings(options);
    topology::parse_hosts(options.spawn);
    check_may_manage_processes(nullptr);
  } catch (const Error& error) {
    refusal = error.what();
  }
  setup.config =
      config_of(options, setup.settings, {{.inbox_limit_bytes = options.inbox_limit_bytes}});
  auto admission = join_job(setup.config, refusal);
  if (!admission) exit_unneeded();
  setup.process = admission->process;
  setup.identity = {admission->service_id, setup.process};
  setup.network = std::make_unique<transport::Network>(setup.process);
  setup.network->add(std::move(admission->group));
  return setup;
}

}  // namespace

Setup set_up(MPI_Comm comm, const Options& options) {
  transport::require_threaded_mpi();
  if (transport::awaits_joining()) return set_up_spawned(options);
  Setup setup;
  setup.fragility = std::make_unique<transport::Fragility>();
  transport::Communicator own = transport::Communicator::duplicate(comm);

  setup.process = own.rank();
  std::exception_ptr refusal;
  bool has_terms = false;
  try {
    setup.settings = resolve_settings(options);
    has_terms = true;
    topology::parse_hosts(options.spawn);
    check_membership(options, own.size());
  } catch (const Error&) {
    refusal = std::current_exception();  // the others must hear of it first, or they would wait
  }
  const auto terms = terms_of(options, setup.settings);
  Card card{.inbox_limit_bytes = options.inbox_limit_bytes,
            .has_terms = has_terms ? 1U : 0U,
            .refuses = refusal ? 1U : 0U};
  card.service_id = new_service_id();
  card.can_spawn = has_environment() && transport::can_spawn() ? 1 : 0;
  std::ranges::transform(terms, card.terms.begin(), &Term::value);
  const std::vector<Card> cards = own.allgather(card);
  check_agreement(cards, terms);
  if (refusal) std::rethrow_exception(refusal);
  check_none_refuses(cards);
  if (auto warning = transport::take_launch_warning()) setup.settings.warnings.push_back(*warning);
  setup.identity = {cards[0].service_id, transport::world_rank()};

  const int node = own.find_node(comm);
  // Before the last collective step, so that no rank goes on while a death would end the job.
  if (options.survive_failures || cards.size() == 1) setup.fragility.reset();
  if (options.survive_failures) begin_surviving();
  const auto mesh = std::make_shared<transport::Mesh>(
      std::move(own), node, options.survive_failures ? abort_if_late(setup.settings) : Task());
  std::vector<int> processes(cards.size());
  std::iota(processes.begin(), processes.end(), 0);
  setup.network = std::make_unique<transport::Network>(setup.process);
  setup.network->add({mesh, std::move(processes)});
  setup.config = config_of(options, setup.settings, cards);
  setup.layout = std::make_shared<const protocol::Layout>(
      protocol::Roster::first(mesh->nodes(), options.spares), setup.config);
  return setup;
}

}  // namespace skipring::runtime
