#include "runtime/progress.hpp"

#include "threads/scheduling.hpp"
#include "threads/spin_lock.hpp"
#include "threads/thread.hpp"

#include <condition_variable>
#include <mutex>

namespace skipring::runtime {
namespace {

using namespace std::chrono_literals;
using threads::Spinner;
using transport::Need;
namespace home = threads::home;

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
// The longest that work can lie still between two waits of a stand-in.
constexpr Clock::duration cover_time = 200us;

struct Client {
  Driven* driven;
  bool spin;
  bool waiters_drive;
  Clock::duration poll_interval;
  Clock::duration poll_interval_with_wake_ups;
};

/// What stand-ins have done since the progress thread last looked.
enum class Cover { none, active, handed_back };

/// What the progress thread shares with its stand-ins.
struct Wheel {
  threads::SpinLock lock;  ///< guards the clients, and all that they own
  std::vector<Client> clients;
  std::atomic<Cover> cover = Cover::none;
};

// Never destroyed: a static service may outlive other statics.
Wheel& wheel() {
  static Wheel* const instance = std::make_unique<Wheel>().release();
  return *instance;
}

/// The loop of the progress thread, which alone uses it.
class Loop {
 public:
  void set_clients(std::vector<Client> clients) {
    spin_ = std::ranges::any_of(clients, &Client::spin);
    may_be_covered_ = std::ranges::all_of(clients, &Client::waiters_drive);
    const std::lock_guard lock(wheel_.lock);
    wheel_.clients = std::move(clients);
  }

  /// Gives each client a turn, and waits if none had anything to do.
  template <class Interrupted>
  void step(Interrupted interrupted) {
    transport::Doorbell& bell = transport::Doorbell::own();
    const Clock::time_point now = Clock::now();
    look_around(now, bell);
    const bool is_covered = now < covered_until_;
    const auto doze = [&] {
      bell.doze_until(now + cover_time,
                      [&] { return interrupted() || wheel_.cover == Cover::handed_back; });
    };
    if (!wheel_.lock.try_lock()) {
      if (may_be_covered_) return doze();
      wheel_.lock.lock();
    }
    const Turn all = take_turns(now);
    const bool has_more = all.moved && clients_have_news();
    wheel_.lock.unlock();

    if (all.awaits_bulk && home::is_unshared()) bulk_until_ = now + bulk_patience;
    if (all.moved) note_work(now, all.messages);
    // What a turn has handed to other threads need not wait for a turn that finds nothing.
    if (spin_ || has_more) return;
    if (is_covered) return doze();
    if (keeps_core(now)) return;
    owes_turn_ = false;
    if (spinner_.yield(last_moved_, patience(now, all.need)) || all.moved) return;
    bell.sleep_until(all.deadline, [&] {
      const std::unique_lock lock(wheel_.lock, std::try_to_lock);
      return interrupted() || wheel_.cover != Cover::none || bell.knocks() != knocks_ || !lock ||
             clients_have_news();
    });
  }

 private:
  /// A stand-in's work and a knock both end the silence, although no turn here has shown it.
  void look_around(Clock::time_point now, const transport::Doorbell& bell) {
    if (const std::uint32_t knocks = bell.knocks(); std::exchange(knocks_, knocks) != knocks) {
      last_moved_ = now;
    }
    if (wheel_.cover == Cover::none) return;
    const bool is_active = wheel_.cover.exchange(Cover::none) == Cover::active;
    covered_until_ = is_active && may_be_covered_ ? now + cover_time : Clock::time_point();
    last_moved_ = now;
  }

  bool clients_have_news() const {
    return std::ranges::any_of(wheel_.clients, &Driven::has_news, &Client::driven);
  }

  Turn take_turns(Clock::time_point now) {
    Turn all;
    for (const Client& client : wheel_.clients) {
      const Turn turn = client.driven->turn(now);
      all.moved |= turn.moved;
      owes_turn_ |= turn.handed_over || turn.messages > 1;
      all.awaits_bulk |= turn.awaits_bulk;
      all.messages += turn.messages;
      all.need = std::max(all.need, turn.need);
      all.deadline = std::min(all.deadline, turn.deadline);
      if (turn.need != Need::nothing) {
        all.deadline = std::min(all.deadline, now + pause(client, turn.need, now - last_moved_));
      }
    }
    return all;
  }

  /// The longer the silence, the longer the sleep: the delay stays a fraction of the wait.
  static Clock::duration pause(const Client& client, Need need, Clock::duration silence) {
    if (need == Need::listening && silence > transport::Waker::long_silence) {
      return std::min(2 * silence, client.poll_interval_with_wake_ups);
    }
    // A transfer over TCP moves only while MPI is called, and shows nothing until it ends.
    const int fraction = need == Need::attention ? 64 : 4;
    return std::min(std::max(silence / fraction, shortest_sleep), client.poll_interval);
  }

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

  Wheel& wheel_ = wheel();
  bool spin_ = false;
  bool may_be_covered_ = false;
  bool owes_turn_ = false;  // to the other threads
  Spinner& spinner_ = Spinner::of_this_thread();
  Clock::time_point last_moved_ = Clock::now();
  Clock::time_point bulk_until_{};
  Clock::time_point covered_until_{};
  std::uint32_t knocks_ = 0;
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
    clients_.push_back({&driven, settings.spin, settings.waiters_drive, settings.poll_interval,
                        settings.poll_interval_with_wake_ups});
    publish();
    return settings.progress_core ? threads::pin_progress_thread(thread_, *settings.progress_core)
                                  : "";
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
    if (!thread_.joinable()) thread_ = threads::start_thread("skipring", [this] { run(); });
  }

  void let_go(std::unique_lock<std::mutex>& lock) {
    publish();
    adopted_.wait(lock, [this] { return !changed_; });
    if (is_unused()) thread_.join();
  }

  void publish() {
    changed_ = true;
    transport::Doorbell::own().wake();
  }

  void run() {
    Spinner::of_this_thread().take_role(Spinner::Role::progress);
    Loop loop;
    while (true) {
      if (changed_) {
        const std::lock_guard lock(mutex_);
        loop.set_clients(clients_);
        changed_ = false;
        adopted_.notify_all();
        if (is_unused()) return;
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

StandIn::StandIn() { Spinner::of_this_thread().begin_wait(start_); }

// In a rapid exchange the progress thread dozes on, and so is spared a wake-up for each message.
StandIn::~StandIn() {
  if (!gave_up_ && Spinner::of_this_thread().in_rapid_exchange()) return;
  wheel().cover = Cover::handed_back;
  transport::Doorbell::own().wake();
}

void StandIn::take_turn() {
  Wheel& shared = wheel();
  owes_turn_ = !shared.lock.try_lock();
  if (owes_turn_) return;
  need_ = Need::nothing;
  for (const Client& client : shared.clients) {
    if (!client.waiters_drive) continue;
    const Turn turn = client.driven->turn(now_);
    if (turn.moved) last_moved_ = now_;
    owes_turn_ |= turn.handed_over;
    need_ = std::max(need_, turn.need);
  }
  shared.lock.unlock();
  // A progress thread that is fast asleep does not know what these turns have begun.
  if (shared.cover != Cover::active) shared.cover = Cover::active;
  transport::Doorbell::own().ring();
}

bool StandIn::pause(Clock::time_point deadline) {
  now_ = Clock::now();
  const bool keeps_core = !owes_turn_ && now_ - last_moved_ < answer_time && home::is_unshared();
  const Clock::duration patience = need_ == Need::attention ? transfer_patience : idle_patience;
  gave_up_ = now_ >= deadline || !(keeps_core || Spinner::of_this_thread().yield(
                                                     start_, last_moved_ - start_ + patience));
  return !gave_up_;
}

}  // namespace skipring::runtime
