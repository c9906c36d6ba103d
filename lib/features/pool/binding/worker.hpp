// Moves jobs between a worker's typed queue and parcels. All of it may run the application's code.
#pragma once

#include <skipring/toolkit/untyped_pool.hpp>

#include "features/pool/crew.hpp"

namespace skipring::features::pool {

void load(detail::PoolWorker& worker, const Parcel& parcel);
std::uint64_t checksum_of_roots(const detail::PoolWorker& worker);
/// By the worker's own thread, between jobs.
Commit collect(detail::PoolWorker& worker);
/// By a visitor.
Commit collect_in_job(detail::PoolWorker& worker, bool same_job);
std::vector<std::byte> combine(const detail::PoolWorker& worker, const std::vector<Slice>& totals);

}  // namespace skipring::features::pool
