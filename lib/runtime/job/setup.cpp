#include "runtime/job/setup.hpp"

#include <skipring/error.hpp>

#include "runtime/core.hpp"
#include "runtime/job/growth.hpp"
#include "runtime/job/process_end.hpp"
#include "runtime/job/refusal.hpp"
#include "runtime/job/services.hpp"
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
      {"the number of paths in Options::save_directory", options.save_directory.empty() ? 0 : 1},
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

// No heartbeat would yet notice a rank that stops, or whose death is hidden from mpiexec. All ranks
// have just met, so they are not merely late.
Task abort_if_late(const Settings& settings) {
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

void check_is_rank() {
  if (in_forked_child) {
    throw Error(Errc::unsupported, "the child of a fork is no MPI rank, and cannot have a service");
  }
  transport::require_threaded_mpi();
}

// What fails before the process has joined fails the resize, not the job.
std::shared_ptr<detail::Core> set_up_spawned(Service& service, Options options,
                                             MakeBindings make_bindings) {
  Setup setup;
  std::shared_ptr<detail::Core> core;
  bool wake_socket = false;
  const auto refusal = attempt([&] {
    Settings settings = resolve_settings(options);
    topology::parse_hosts(options.spawn);
    check_may_manage_processes(nullptr);
    setup.config = config_of(options, settings);
    wake_socket = settings.wake_socket;
    core = std::make_shared<detail::Core>(service, std::move(options), std::move(settings), 0);
  });
  auto admission =
      join_job(setup.config, wake_socket, refusal ? std::optional(refusal->cause()) : std::nullopt);
  if (!admission) {
    core.reset();
    exit_unneeded();
  }
  const bool survives = setup.config.survive_failures;
  const auto late = attempt([&] {
    setup.process = admission->process;
    setup.identity = {admission->service_id, setup.process};
    setup.network = std::make_unique<transport::Network>(setup.process);
    setup.network->add(std::move(admission->group));
    core->attach(std::move(setup), make_bindings);
  });
  if (!late) return core;
  const std::string text = "a new process could not construct its service: " + late->cause();
  if (!survives) abort_because(text);  // The others count on it by now.
  throw Error(Errc::aborted, text);
}

Founders founders_of(const transport::Communicator& comm) {
  const auto together = [&comm](const std::function<std::uint64_t()>& step) {
    std::array<std::uint64_t, 2> own{};
    const auto refusal = attempt([&] { own = {1, step()}; }, std::nullopt);
    std::vector<std::uint64_t> values;
    for (const auto& [succeeded, value] : comm.allgather(own)) {
      if (succeeded == 0) throw_refusal(comm, refusal);
      values.push_back(value);
    }
    return values;
  };
  return {comm.rank(), comm.size(), together};
}

// Each step that can fail on one rank alone is followed by a collective one that tells the others.
std::shared_ptr<detail::Core> set_up_among(Service& service, MPI_Comm comm, Options options,
                                           MakeBindings make_bindings) {
  std::optional<transport::Fragility> while_constructing(std::in_place);
  transport::Communicator own = transport::Communicator::duplicate(comm);
  const bool survives = options.survive_failures;
  const int spares = options.spares;

  Setup setup;
  setup.process = own.rank();
  Settings settings;
  Card card{.inbox_limit_bytes = options.inbox_limit_bytes};
  auto refusal = attempt(
      [&] {
        settings = resolve_settings(options);
        card.has_terms = 1;
        topology::parse_hosts(options.spawn);
        check_membership(options, own.size());
      },
      Errc::mismatch);
  const auto terms = terms_of(options, settings);
  std::ranges::transform(terms, card.terms.begin(), &Term::value);
  std::shared_ptr<detail::Core> core;
  if (!refusal) {
    refusal = attempt([&] {
      setup.config = config_of(options, settings);
      if (auto warning = transport::take_launch_warning()) settings.warnings.push_back(*warning);
      card.service_id = new_service_id();
      card.can_spawn = has_environment() && transport::can_spawn() ? 1 : 0;
      core = std::make_shared<detail::Core>(service, std::move(options), settings, setup.process);
    });
  }
  card.refuses = refusal ? 1 : 0;
  const std::vector<Card> cards = own.allgather(card);
  check_agreement(cards, terms);
  if (std::ranges::any_of(cards, &Card::refuses)) throw_refusal(own, refusal);

  const Task watch = survives ? abort_if_late(settings) : Task();
  const int node = own.find_node(comm, watch);
  const auto mesh =
      std::make_shared<transport::Mesh>(std::move(own), node, settings.wake_socket, watch);
  refusal = attempt([&] {
    setup.identity = {cards[0].service_id, transport::world_rank()};
    setup.config.can_spawn = std::ranges::all_of(cards, &Card::can_spawn);
    // The windows of all origins together stay within the smallest inbox's limit.
    setup.config.all_windows_bytes =
        std::ranges::min(cards, {}, &Card::inbox_limit_bytes).inbox_limit_bytes;
    if (!survives && cards.size() > 1) setup.fragility = std::make_unique<transport::Fragility>();
    std::vector<int> processes(cards.size());
    std::iota(processes.begin(), processes.end(), 0);
    setup.network = std::make_unique<transport::Network>(setup.process);
    setup.network->add({mesh, std::move(processes)});
    setup.layout = std::make_shared<const protocol::Layout>(
        protocol::Roster::first(mesh->nodes(), spares), setup.config);
    core->attach(std::move(setup), make_bindings);
  });
  const std::vector<int> refuses = mesh->communicator().allgather(refusal ? 1 : 0, watch);
  if (std::ranges::count(refuses, 1) > 0) throw_refusal(mesh->communicator(), refusal);
  for (const auto& binding : core->parts().bindings) {
    binding->found(founders_of(mesh->communicator()));
  }

  while_constructing.reset();
  if (survives) {
    begin_surviving();
    // One more collective step, so that no rank goes on while a death would end the job.
    mesh->communicator().allgather(0, watch);
  }
  return core;
}

}  // namespace

std::shared_ptr<detail::Core> set_up(Service& service, MPI_Comm comm, Options options,
                                     MakeBindings make_bindings) {
  check_is_rank();
  try {
    return transport::awaits_joining()
               ? set_up_spawned(service, std::move(options), make_bindings)
               : set_up_among(service, comm, std::move(options), make_bindings);
  } catch (const std::bad_alloc&) {
    // It came in the middle of a collective step, where the others can be told nothing.
    abort_because("this process ran out of memory while it constructed a service");
  }
}

void refuse_set_up(MPI_Comm comm, const std::exception_ptr& cause) {
  const auto refusal = attempt([&] { std::rethrow_exception(cause); }, Errc::mismatch);
  transport::Communicator own;
  const auto alone = attempt([&] {
    check_is_rank();
    if (!transport::awaits_joining()) own = transport::Communicator::duplicate(comm);
  });
  if (alone) std::rethrow_exception(cause);
  if (transport::awaits_joining()) {
    protocol::Config unused;
    join_job(unused, false, refusal->cause());
    exit_unneeded();
  }
  own.allgather(Card{.refuses = 1});
  throw_refusal(own, refusal);
}

}  // namespace skipring::runtime
