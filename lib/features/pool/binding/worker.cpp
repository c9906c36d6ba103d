#include "features/pool/binding/worker.hpp"

#include "threads/remote_fence.hpp"
#include "wire/checksum.hpp"

namespace skipring::detail {
namespace {

constexpr unsigned visitor_present = 1;
/// The kernel cannot fence the owner, which therefore always takes the slow way.
constexpr unsigned owner_fences = 2;

}  // namespace

PoolWorker::PoolWorker() : visitor_(threads::can_fence_other_threads() ? 0 : owner_fences) {}

PoolWorker::~PoolWorker() = default;

void PoolWorker::lock_slowly() noexcept {
  while (true) {
    locked_ = true;
    const unsigned visitor = visitor_;
    if ((visitor & visitor_present) == 0) return;
    locked_ = false;
    visitor_.wait(visitor);
  }
}

bool PoolWorker::try_visit() noexcept {
  visitor_ |= visitor_present;
  threads::fence_all_threads();
  // An owner inside spawn() is about to let go. One that is between jobs needs no visit.
  constexpr int looks = 1000;
  for (int look = 0; look < looks; ++look) {
    if (!locked_) return true;
  }
  end_visit();
  return false;
}

void PoolWorker::end_visit() noexcept {
  visitor_ &= ~visitor_present;
  visitor_.notify_one();
}

}  // namespace skipring::detail

namespace skipring::features::pool {
namespace {

using JobSize = std::uint32_t;

/// In a parcel, each job follows its size.
class ParcelWriter final : public detail::JobSink {
 public:
  /// Many jobs share parcels, but there are always enough of those to split the work finely.
  explicit ParcelWriter(std::size_t jobs)
      : most_jobs_(std::clamp<std::size_t>(jobs / 64, 1, 1024)) {}

  std::vector<std::byte>& next_job(std::int64_t priority) override {
    constexpr std::size_t full_bytes = 64 << 10;
    close_job();
    if (priority != open_.priority || open_.count == most_jobs_ || bytes_.size() >= full_bytes) {
      close_parcel();
    }
    open_.priority = priority;
    ++open_.count;
    bytes_.resize(bytes_.size() + sizeof(JobSize));
    job_start_ = bytes_.size();
    return bytes_;
  }

  std::vector<Parcel> finish() {
    close_job();
    close_parcel();
    return std::move(parcels_);
  }

 private:
  void close_job() {
    if (open_.count == 0) return;
    const std::size_t size = bytes_.size() - job_start_;
    if (!std::in_range<JobSize>(size)) {
      throw Error(Errc::too_large,
                  "a job packs to " + std::to_string(size) + " bytes, and must stay under 4 GiB");
    }
    const auto narrow = static_cast<JobSize>(size);
    std::memcpy(&bytes_[job_start_ - sizeof narrow], &narrow, sizeof narrow);
  }
  void close_parcel() {
    if (open_.count == 0) return;
    open_.jobs = wire::copy_of(bytes_);
    parcels_.push_back(std::exchange(open_, {}));
    bytes_.clear();
  }

  const std::size_t most_jobs_;
  std::vector<Parcel> parcels_;
  Parcel open_;
  std::vector<std::byte> bytes_;
  std::size_t job_start_ = 0;
};

/// Each job is summed together with the sum of those before it.
class JobChecksum final : public detail::JobSink {
 public:
  std::vector<std::byte>& next_job(std::int64_t /*priority*/) override {
    const auto sum = std::bit_cast<std::array<std::byte, sizeof(std::uint64_t)>>(value());
    bytes_.assign(sum.begin(), sum.end());
    return bytes_;
  }
  std::uint64_t value() const { return wire::checksum(bytes_.data(), bytes_.size()); }

 private:
  std::vector<std::byte> bytes_;
};

std::vector<Parcel> unload(detail::PoolWorker& worker) {
  ParcelWriter writer(worker.size());
  worker.unload(writer);
  worker.jobs_held = 0;
  return writer.finish();
}

std::optional<Slice> changed_total(detail::PoolWorker& worker) {
  std::vector<std::byte> total;
  if (!worker.pack_total(total)) return std::nullopt;
  return wire::adopt(std::move(total));
}

}  // namespace

void load(detail::PoolWorker& worker, const Parcel& parcel) {
  if (parcel.count == 0) return worker.load_roots();
  wire::Reader reader(parcel.jobs);
  while (!reader.done()) worker.load(reader.get_raw(reader.get<JobSize>()), parcel.priority);
}

std::uint64_t checksum_of_roots(const detail::PoolWorker& worker) {
  JobChecksum checksum;
  worker.show_roots(checksum);
  return checksum.value();
}

Commit collect(detail::PoolWorker& worker) { return {unload(worker), changed_total(worker)}; }

Commit collect_in_job(detail::PoolWorker& worker, bool same_job) {
  Commit commit{.parcels = unload(worker), .in_job = true, .same_job = same_job};
  if (worker.secures && !same_job) {
    ParcelWriter writer(1);
    worker.pack_running_job(writer);
    commit.running = writer.finish().front();
    commit.total = changed_total(worker);
  }
  return commit;
}

std::vector<std::byte> combine(const detail::PoolWorker& worker, const std::vector<Slice>& totals) {
  std::vector<wire::Bytes> parts(totals.size());
  std::ranges::transform(totals, parts.begin(), &Slice::bytes);
  return worker.combine(parts);
}

}  // namespace skipring::features::pool
