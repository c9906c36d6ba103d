#include "bookmark/layer.hpp"

#include "bookmark/fortran.hpp"
#include "loader/objects.hpp"

#include <algorithm>
#include <iterator>

namespace skipring::bookmark {
namespace {

/// One function of each intercepting file. From a static library, a linker would otherwise take
/// only the files that the program itself calls, and leave out those that its libraries call.
[[gnu::used]] constexpr std::tuple anchors{&MPI_Init, &MPI_Send, &MPI_Wait, &MPI_Ibarrier};

/// Runs inside MPI_Finalize. It was registered first, so it runs after all others of its kind,
/// which may still communicate.
int stop(MPI_Comm, int, void*, void*) {
  Layer& state = layer();
  Lock lock(state.mutex);
  state.running = false;
  std::vector<Orphan> orphans = std::exchange(state.orphans, {});
  Communicators comms = std::exchange(state.comms, {});
  const Operations operations = std::exchange(state.operations, {});
  state.matched.clear();
  state.unclaimed.clear();
  lock.unlock();

  for (auto& [request, operation] : orphans) {
    if (operation.kind == Operation::Kind::send && !operation.cancelling) {
      PMPI_Wait(&request, MPI_STATUS_IGNORE);  // its buffer is about to go
    } else {
      PMPI_Request_free(&request);
    }
  }
  for (const auto& [handle, comm] : comms.all()) {
    MPI_Comm doomed = handle;
    if (comm->freed) PMPI_Comm_free(&doomed);
  }
  state.loopback.close();
  return MPI_SUCCESS;
}

}  // namespace

void Layer::start() {
  loader::stay_loaded();
  cover_fortran();
  loopback.open();
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  PMPI_Comm_free_keyval(&key);
  auto world = Members::of(MPI_COMM_WORLD);
  auto self = Members::of(MPI_COMM_SELF);

  const Lock lock(mutex);
  world_size = static_cast<int>(world->peers.size());
  world_rank = self->peers.front();
  sent = received = drained = std::vector<std::uint64_t>(world->peers.size() + 1);
  comms.add(MPI_COMM_WORLD, std::move(world), MPI_COMM_NULL);
  comms.add(MPI_COMM_SELF, std::move(self), MPI_COMM_NULL);
  running = true;
}

void Layer::require_running() const {
  if (running) return;
  int initialized = 0;
  int finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  if (initialized == 0 || finalized != 0) {
    throw Error(Errc::closed,
                "bookmark: MPI is not running; call this between MPI_Init and "
                "MPI_Finalize");
  }
  throw Error(
      Errc::unsupported,
      "bookmark: the layer did not see MPI_Init, so it has counted nothing; put "
      "-lskipring-bookmark ahead of the MPI library and other profiling tools when linking. "
      "Fortran's calls are covered only if its binding is a shared library of its own");
}

void Layer::wait_for_drain(Lock& lock) {
  while (draining) {
    lock.unlock();
    draining.wait(true);
    lock.lock();
  }
}

const std::shared_ptr<Communicator>* Layer::discover(MPI_Comm handle, Lock& lock) {
  if (!running) return nullptr;
  lock.unlock();
  auto members = Members::of(handle);
  lock.lock();
  if (const auto* known = comms.find(handle); known != nullptr || !members) return known;
  return &comms.add(handle, std::move(members), MPI_COMM_NULL);
}

void Layer::claim_restored(Communicator& comm) {
  for (auto group = unclaimed.begin(); group != unclaimed.end();) {
    if (!comms.is_match(comm, group->identity)) {
      ++group;
      continue;
    }
    for (HeldMessage& message : group->messages) comm.held.put(std::move(message));
    group = unclaimed.erase(group);
  }
}

void Layer::claim_all_restored() {
  for (const auto& [handle, comm] : comms.all()) {
    if (!comm->building) claim_restored(*comm);
  }
}

void Layer::write_off(Communicator& comm) {
  written_off += std::exchange(comm.held, {}).by_arrival().size();
}

Held Layer::held() const {
  Held total;
  const auto add = [&](const HeldMessage& message) {
    ++total.messages;
    total.bytes += message.packed.size();
  };
  for (const auto& [handle, comm] : comms.all()) {
    for (const auto& [arrival, message] : comm->held.by_arrival()) add(message);
  }
  for (const auto& [token, entry] : matched) {
    if (entry.handle == MPI_MESSAGE_NULL) add(entry.message);
  }
  for (const Unclaimed& group : unclaimed) {
    std::for_each(group.messages.begin(), group.messages.end(), add);
  }
  return total;
}

void Layer::adopt(Orphan orphan) {
  Lock lock(mutex);
  orphans.push_back(std::move(orphan));
  const bool due = orphans.size() >= reap_at;
  lock.unlock();
  if (due) reap_orphans();
}

void Layer::reap_orphans() {
  Lock lock(mutex);
  std::vector<Orphan> batch = std::exchange(orphans, {});
  lock.unlock();

  std::erase_if(batch, [&](Orphan& orphan) {
    int done = 0;
    MPI_Status status{};
    PMPI_Test(&orphan.request, &done, &status);
    if (done == 0 && orphan.request != MPI_REQUEST_NULL) return false;
    if (orphan.request != MPI_REQUEST_NULL) PMPI_Request_free(&orphan.request);
    const Lock settling(mutex);
    settle(orphan.operation, status);
    return true;
  });

  lock.lock();
  std::move(batch.begin(), batch.end(), std::back_inserter(orphans));
  reap_at = 2 * orphans.size();  // constant work per orphan, however many stay pending
}

void Layer::free_unpinned() {
  std::vector<MPI_Comm> doomed;
  Lock lock(mutex);
  if (draining) return;  // the drain may be probing them; a later call finds them again
  for (const auto& [handle, comm] : comms.all()) {
    if (!comm->freed || comm->pins != 0) continue;
    write_off(*comm);
    doomed.push_back(handle);
  }
  for (MPI_Comm handle : doomed) comms.remove(handle);
  lock.unlock();
  for (MPI_Comm& handle : doomed) PMPI_Comm_free(&handle);
}

Held held() {
  Layer& state = layer();
  const Lock lock = state.lock_between_drains();
  return state.held();
}

}  // namespace skipring::bookmark
