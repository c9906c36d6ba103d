#include "runtime/job/lingerer.hpp"

#include "runtime/progress.hpp"

#include <list>

namespace skipring::runtime {
namespace {

/// Drives a network that is closing.
class Lingerer final : Driven, transport::Mesh::Listener {
 public:
  explicit Lingerer(std::unique_ptr<transport::Network> network) : network_(std::move(network)) {
    start_driving(*this, Settings{});
  }
  Lingerer(const Lingerer&) = delete;
  Lingerer& operator=(const Lingerer&) = delete;
  ~Lingerer() {
    closed_.wait(false);
    stop_driving(*this);
  }

 private:
  Turn turn(Clock::time_point now) noexcept override {
    Turn turn;
    try {
      turn.moved = network_->poll(*this);
    } catch (const std::exception&) {
      network_->abandon(now);
    }
    turn.need = network_->need();
    if (network_->closed() && !closed_.exchange(true)) closed_.notify_all();
    return turn;
  }
  bool has_news() const noexcept override { return false; }
  void on_frame(int, wire::Frame) override {}
  void on_link_error(int, const std::string&) override {}

  std::unique_ptr<transport::Network> network_;
  std::atomic<bool> closed_ = false;
};

struct Lingerers {
  std::mutex mutex;
  std::list<Lingerer> all;
};

// Never destroyed: a static service may outlive other statics.
Lingerers& lingerers() {
  static Lingerers* const instance = std::make_unique<Lingerers>().release();
  return *instance;
}

}  // namespace

void linger(std::unique_ptr<transport::Network> network) {
  std::list<Lingerer> one;
  one.emplace_back(std::move(network));
  const std::lock_guard lock(lingerers().mutex);
  lingerers().all.splice(lingerers().all.end(), one);
}

void await_lingerers() {
  std::list<Lingerer> taken;
  const std::lock_guard lock(lingerers().mutex);
  taken.swap(lingerers().all);
}

}  // namespace skipring::runtime
