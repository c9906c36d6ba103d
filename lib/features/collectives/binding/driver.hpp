#pragma once

#include "features/collectives/participant.hpp"
#include "runtime/binding.hpp"

#include <atomic>
#include <mutex>
#include <variant>

namespace skipring::features::collectives {

/// Carries the messages of Collectives between the progress thread and this rank's Participant.
/// Thread-safe.
///
/// A thread that is in a call or in shutdown attends the participant, and so the program's
/// functions run on it. While none does, the progress thread does, because a rank that recovers may
/// need an answer from one that is between calls. It also takes the routine steps of a small call,
/// so that the caller is woken only for the answer.
class CollectivesDriver final : public runtime::Binding, protocol::Feature {
 public:
  explicit CollectivesDriver(const runtime::Context& context);

  /// Makes a call on behalf of the object `caller`, and waits for it. Throws its fault. `first`
  /// runs before any other rank hears of the call.
  Answer make(Call call, const Task& prepare, const Task& first, const Retention& retention,
              const void* caller);
  /// The function of a lazy checkpoint that `caller` made must not run any more.
  void forget(const void* caller);

  std::uint64_t version() const { return version_; }
  /// See Collectives::size().
  int size() const { return size_ > 0 ? size_.load() : gate_.membership.size(); }

 private:
  struct Incoming {
    int from;
    wire::Slice bytes;
  };
  struct Forget {
    const void* caller;
  };
  using Event = std::variant<Incoming, protocol::ViewChange, Forget>;

  const char* name() const override { return "collective"; }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;

  protocol::Feature& feature() override { return *this; }
  void attend() noexcept override;
  bool needs_attention() const override { return shutdown_ == Shutdown::attending && has_events_; }
  void stop_attending() noexcept override;

  /// Returns whether the attending thread must look.
  bool arrive(Event event);
  void set_lent(bool lent);
  void apply(Event& event);
  void enter(const protocol::ViewChange& change);
  void apply_events();
  void leave();
  void enter_shutdown();
  Answer wait_for_answer(const Task& prepare);
  void wait_for_events(const std::function<bool()>& or_else = nullptr);

  const runtime::Context context_;
  runtime::Gate& gate_;
  std::mutex mutex_;
  bool attended_ = false;
  bool lent_ = false;  ///< the attending thread sleeps, and leaves routine messages to others
  bool closing_ = false;
  std::vector<Event> events_;  ///< empty unless attended
  std::atomic<bool> has_events_ = false;
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<int> size_ = 0;

  // These belong to the attending thread; without one, to whoever holds the mutex.
  std::unique_ptr<Participant> participant_;  ///< from this rank's first view on
  const void* lazy_caller_ = nullptr;

  // These belong to the thread in shutdown.
  enum class Shutdown { ahead, attending, left_to_others } shutdown_ = Shutdown::ahead;
  bool entered_shutdown_ = false;
};

}  // namespace skipring::features::collectives
