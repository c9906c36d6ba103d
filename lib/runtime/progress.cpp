#include "runtime/progress.hpp"

#include "runtime/scheduling.hpp"
#include "runtime/thread.hpp"

#include <condition_variable>
#include <mutex>

namespace skipring::runtime {
namespace {

using namespace std::chrono_literals;
using transport::Need;

constexpr Clock::duration idle_patience = 50us;
constexpr Clock::duration transfer_patience = 300us;
// In a large collective call the application has no other use for its core, and only its own
// copying and reducing make a yield slow. This outlasts those.
constexpr Clock::duration bulk_patience = 3ms;
// About the time in which a rank of this node answers.
constexpr Clock::duration answer_time = 10us;
constexpr Clock::duration shortest_sleep = 10us;
// This many messages with no long pause between them are a flood.
constexpr std::size_t flood_messages = 16;
constexpr Clock::duration flood_pause = 100us;

struct Client {
  Driven* driven;
  bool spin;
  Clock::duration poll_interval;
};

/// The loop of the progress thread, which alone uses it.
class Loop {
 public:
  void set_clients(std::vector<Client> clients) {
    clients_ = std::move(clients);
    spin_ = std::ranges::any_of(clients_, &Client::spin);
  }

  /// Gives each client a turn, and waits if none had anything to do.
  template <class Interrupted>
  void step(Interrupted interrupted) {
    const Clock::time_point now = Clock::now();
    Turn all;
    for (const Client& client : clients_) {
      const Turn turn = client.driven->turn(now);
      all.moved |= turn.moved;
      owes_turn_ |= turn.handed_over || turn.messages > 1;
      all.in_bulk_call |= turn.in_bulk_call;
      all.messages += turn.messages;
      all.need = std::max(all.need, turn.need);
      all.deadline = std::min(all.deadline, turn.deadline);
      if (turn.need != Need::nothing) {
        // The longer the silence, the longer the sleep: the delay stays a fraction of the wait.
        // A transfer over TCP moves only while MPI is called, and shows nothing until it ends.
        const int fraction = turn.need == Need::attention ? 64 : 4;
        const auto pause = std::max((now - last_moved_) / fraction, shortest_sleep);
        all.deadline = std::min(all.deadline, now + std::min(pause, client.poll_interval));
      }
    }
    const auto has_news = [&] {
      return interrupted() || std::ranges::any_of(clients_, &Driven::has_news, &Client::driven);
    };
    if (all.in_bulk_call && home::is_unshared()) bulk_until_ = now + bulk_patience;
    if (all.moved) note_work(now, all.messages);
    // What a turn has handed to other threads need not wait for a turn that finds nothing.
    if (spin_ || (all.moved && has_news())) return;
    if (keeps_core(now)) return;
    owes_turn_ = false;
    if (!spinner_.yield(last_moved_, patience(now, all.need)) && !all.moved) {
      transport::Doorbell::own().sleep_until(all.deadline, has_news);
    }
  }

 private:
  /// While no other thread has been given anything to do, a yield only makes them look in vain.
  bool keeps_core(Clock::time_point now) const {
    return !owes_turn_ && now - last_moved_ < answer_time && spinner_.in_rapid_exchange() &&
           home::is_unshared();
  }

  Clock::duration patience(Clock::time_point now, Need need) const {
    if (now < bulk_until_) return bulk_patience;
    return need == Need::attention ? transfer_patience : idle_patience;
  }

  void note_work(Clock::time_point now, std::size_t messages) {
    if (now - last_moved_ > flood_pause) recent_messages_ = 0;
    recent_messages_ += messages;
    const bool floods = messages > 0 && recent_messages_ >= flood_messages;
    if (floods || now < bulk_until_) spinner_.reward();
    last_moved_ = Clock::now();
  }

  std::vector<Client> clients_;
  bool spin_ = false;
  bool owes_turn_ = false;  // to the other threads
  Spinner& spinner_ = Spinner::of_this_thread();
  Clock::time_point last_moved_ = Clock::now();
  Clock::time_point bulk_until_{};
  std::size_t recent_messages_ = 0;
};

class ProgressThread {
 public:
  void lease() {
    const std::lock_guard changing(changing_);
    const std::lock_guard lock(mutex_);
    prepare_for_one_more();
    ++leases_;
  }

  void end_lease() {
    const std::lock_guard changing(changing_);
    std::unique_lock lock(mutex_);
    --leases_;
    if (is_unused()) let_go(lock);
  }

  std::string add(Driven& driven, const Settings& settings) {
    const std::lock_guard changing(changing_);
    const std::lock_guard lock(mutex_);
    prepare_for_one_more();
    clients_.push_back({&driven, settings.spin, settings.poll_interval});
    publish();
    return settings.progress_core ? pin_progress_thread(thread_, *settings.progress_core) : "";
  }

  void remove(Driven& driven) {
    const std::lock_guard changing(changing_);
    std::unique_lock lock(mutex_);
    if (std::erase_if(clients_, [&](const Client& c) { return c.driven == &driven; }) == 0) return;
    let_go(lock);
  }

 private:
  bool is_unused() const { return clients_.empty() && leases_ == 0; }

  void prepare_for_one_more() {
    clients_.reserve(clients_.size() + 1);
    if (!thread_.joinable()) thread_ = start_thread("skipring", [this] { run(); });
  }

  void let_go(std::unique_lock<std::mutex>& lock) {
    publish();
    adopted_.wait(lock, [this] { return !changed_; });
    if (is_unused()) thread_.join();
  }

  void publish() {
    changed_ = true;
    transport::Doorbell::own().ring();
  }

  void run() {
    Spinner::of_this_thread().take_role(Spinner::Role::progress);
    Loop loop;
    while (true) {
      if (changed_) {
        const std::lock_guard lock(mutex_);
        changed_ = false;
        adopted_.notify_all();
        if (is_unused()) return;
        loop.set_clients(clients_);
      }
      loop.step([this] { return changed_.load(); });
    }
  }

  std::mutex changing_;  // held through each whole public call
  std::mutex mutex_;
  std::condition_variable adopted_;
  std::atomic<bool> changed_ = false;
  std::vector<Client> clients_;
  int leases_ = 0;
  std::thread thread_;
};

// Never destroyed: a static service may outlive other statics.
ProgressThread& progress_thread() {
  static ProgressThread* const instance = std::make_unique<ProgressThread>().release();
  return *instance;
}

}  // namespace

ProgressLease::ProgressLease() { progress_thread().lease(); }

ProgressLease::~ProgressLease() { progress_thread().end_lease(); }

std::string start_driving(Driven& driven, const Settings& settings) {
  return progress_thread().add(driven, settings);
}

void stop_driving(Driven& driven) { progress_thread().remove(driven); }

}  // namespace skipring::runtime
