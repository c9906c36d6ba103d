#include "transport/doorbell.hpp"

#include <sys/shm.h>

#include <map>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

namespace skipring::transport {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::uint64_t, std::weak_ptr<Doorbell>> attached;  // by nonce
  std::vector<int> free_counters;
  int counters_used = 0;
};

// Never destroyed: a static service may outlive other statics.
Registry& registry() {
  static Registry* const instance = std::make_unique<Registry>().release();
  return *instance;
}

void* map_segment(int segment) {
  void* memory = shmat(segment, nullptr, 0);
  return memory == reinterpret_cast<void*>(-1) ? nullptr : memory;
}

}  // namespace

Doorbell& Doorbell::own() {
  static Doorbell* const instance = [] {
    const int segment = shmget(IPC_PRIVATE, sizeof(Doorbell), IPC_CREAT | 0600);
    void* memory = segment < 0 ? nullptr : map_segment(segment);
    // Linux lets others attach for as long as anyone is attached.
    if (segment >= 0) shmctl(segment, IPC_RMID, nullptr);
    if (memory == nullptr) return std::make_unique<Doorbell>().release();

    Doorbell* bell = std::construct_at(static_cast<Doorbell*>(memory));
    std::random_device random;
    bell->nonce_ = std::uint64_t{random()} << 32 | random();
    bell->segment_ = segment;
    return bell;
  }();
  return *instance;
}

std::shared_ptr<Doorbell> Doorbell::attach(const BellAddress& address) {
  if (address.segment < 0 || address.counter < 0 || address.counter >= counter_count) return {};
  const std::lock_guard lock(registry().mutex);
  std::weak_ptr<Doorbell>& known = registry().attached[address.nonce];
  if (auto bell = known.lock()) return bell;

  shmid_ds status{};
  if (shmctl(address.segment, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(Doorbell)) {
    return {};
  }
  void* memory = map_segment(address.segment);
  if (memory == nullptr) return {};
  std::shared_ptr<Doorbell> bell(static_cast<Doorbell*>(memory), shmdt);
  if (bell->nonce_ != address.nonce) return {};
  known = bell;
  return bell;
}

FrameCounter::FrameCounter() : bell_(&Doorbell::own()) {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  if (!all.free_counters.empty()) {
    index_ = all.free_counters.back();
    all.free_counters.pop_back();
    bell_->counter(index_) = 0;
  } else if (all.counters_used < Doorbell::counter_count) {
    all.free_counters.reserve(Doorbell::counter_count);  // so that the destructor cannot fail
    index_ = all.counters_used++;
  }
}

FrameCounter::FrameCounter(FrameCounter&& other) noexcept
    : bell_(other.bell_), index_(std::exchange(other.index_, -1)) {}

FrameCounter::~FrameCounter() {
  if (index_ < 0) return;
  const std::lock_guard lock(registry().mutex);
  registry().free_counters.push_back(index_);
}

BellAddress FrameCounter::address() const { return {bell_->segment_, index_, bell_->nonce_}; }

}  // namespace skipring::transport
