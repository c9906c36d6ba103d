#include "bookmark/communicators.hpp"

#include "bookmark/mpi_support.hpp"

#include <algorithm>
#include <numeric>

namespace skipring::bookmark {

std::shared_ptr<const Members> Members::of(MPI_Comm comm) {
  int inter = 0;
  if (comm == MPI_COMM_NULL || PMPI_Comm_test_inter(comm, &inter) != MPI_SUCCESS) return nullptr;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  (inter != 0 ? PMPI_Comm_remote_group : PMPI_Comm_group)(comm, &group);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  int size = 0;
  int world_size = 0;
  PMPI_Group_size(group, &size);
  PMPI_Group_size(world, &world_size);

  std::vector<int> ranks(static_cast<std::size_t>(size));
  std::iota(ranks.begin(), ranks.end(), 0);
  auto members = std::make_shared<Members>();
  members->peers.resize(ranks.size());
  PMPI_Group_translate_ranks(group, size, ranks.data(), world, members->peers.data());
  PMPI_Group_free(&group);
  PMPI_Group_free(&world);

  std::replace(members->peers.begin(), members->peers.end(), int{MPI_UNDEFINED}, world_size);
  members->hash = bookmark::hash(std::as_bytes(std::span(members->peers)), inter != 0 ? 1 : 0);
  return members;
}

const std::shared_ptr<Communicator>& Communicators::add(MPI_Comm handle,
                                                        std::shared_ptr<const Members> members,
                                                        MPI_Comm parent) {
  // What Service::make_comm() returns descends from a communicator that has no number.
  const auto* found = find(parent);
  Communicator* from = found != nullptr && !(*found)->own ? found->get() : nullptr;
  auto& count = (from != nullptr ? from->offspring : parentless_)[members->hash];
  if (!count) count = std::make_shared<std::uint64_t>(0);

  const std::uint64_t ancestry[] = {from != nullptr ? from->identity.lineage : 0,
                                    from != nullptr ? from->identity.ordinal : 0, members->hash};
  auto comm = std::make_shared<Communicator>();
  comm->handle = handle;
  comm->identity = {members->hash, hash(std::as_bytes(std::span(ancestry))), (*count)++, {}};
  comm->lineage_count = count;
  comm->members = std::move(members);
  return table_[handle] = std::move(comm);
}

void Communicators::remove(MPI_Comm handle) {
  recent_ = nullptr;
  table_.erase(handle);
}

void Communicators::make_own(Communicator& comm) {
  if (comm.own) return;
  comm.own = true;
  --*comm.lineage_count;
  for (const auto& [handle, other] : table_) {
    if (!other->own && other->lineage_count == comm.lineage_count &&
        other->identity.ordinal > comm.identity.ordinal) {
      --other->identity.ordinal;
    }
  }
}

bool Communicators::has_unique_name(const Communicator& comm) const {
  return std::none_of(table_.begin(), table_.end(), [&](const auto& entry) {
    const Communicator& other = *entry.second;
    return &other != &comm && other.identity.members == comm.identity.members &&
           other.identity.name == comm.identity.name;
  });
}

Identity Communicators::identity_to_save(const Communicator& comm) const {
  Identity identity = comm.identity;
  if (!has_unique_name(comm)) identity.name.clear();
  return identity;
}

bool Communicators::is_match(const Communicator& comm, const Identity& saved) const {
  const Identity& identity = comm.identity;
  if (comm.own || identity.members != saved.members) return false;
  const bool same_place = identity.lineage == saved.lineage && identity.ordinal == saved.ordinal;
  if (saved.name.empty()) return same_place;
  return identity.name == saved.name && (same_place || has_unique_name(comm));
}

std::string to_string(const Identity& identity) {
  if (!identity.name.empty()) return "the communicator named \"" + identity.name + '"';
  return "an unnamed communicator (number " + std::to_string(identity.ordinal + 1) +
         " of those with its parent and members)";
}

}  // namespace skipring::bookmark
