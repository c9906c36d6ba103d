#pragma once

#include <skipring/options.hpp>

#include "protocol/host.hpp"

#include <atomic>
#include <mutex>
#include <variant>

namespace skipring::detail {
class Core;
}
namespace skipring::protocol::collectives {
class Clerk;
struct Answer;
struct Call;
struct Retention;
}  // namespace skipring::protocol::collectives

namespace skipring::runtime {

/// Carries the letters of Collectives between the progress thread and this rank's Clerk.
/// Thread-safe.
///
/// A thread that is in a call or in shutdown attends the clerk, and so the program's functions run
/// on it. While none does, the progress thread does, because a rank that recovers may need an
/// answer from one that is between calls.
class Post {
 public:
  using Answer = protocol::collectives::Answer;
  using Call = protocol::collectives::Call;
  using Retention = protocol::collectives::Retention;

  explicit Post(detail::Core& core);
  ~Post();

  // The progress thread.
  void on_view(const protocol::ViewChange& change);
  void on_mail(const protocol::Delivery& delivery);

  /// Makes a call on behalf of the object `caller`, and waits for it. Throws its fault.
  Answer make(Call call, const Task& prepare, const Retention& retention, const void* caller);
  /// The function of a lazy checkpoint that `caller` made must not run any more.
  void forget(const void* caller);
  /// Answers for a rank in shutdown until `await_mail()`, which waits for has_mail() or the
  /// service's end, returns false.
  void attend_shutdown(const std::function<bool()>& await_mail);
  bool has_mail() const { return has_mail_; }
  /// Whether a thread is in a call whose data travels in pieces.
  bool in_bulk_call() const { return in_bulk_call_; }

  /// The `rank_lost` that the last call has thrown, if it has.
  std::optional<Error> loss();

  std::uint64_t version() const { return version_; }
  /// See Collectives::size().
  int size() const;

 private:
  struct Letter {
    int from;
    wire::Slice bytes;
  };
  struct Forget {
    const void* caller;
  };
  using Item = std::variant<Letter, protocol::ViewChange, Forget>;

  void arrive(Item item);
  void hand_to_clerk(Item& item);
  void enter(const protocol::ViewChange& change);
  void read_mail();
  void leave();
  void enter_shutdown();
  Answer wait_for_answer(const Task& prepare);
  void wait_for_mail(const std::function<bool()>& or_else);

  detail::Core& core_;
  std::mutex mutex_;
  bool attended_ = false;
  bool closing_ = false;
  std::optional<Error> loss_;
  std::vector<Item> mail_;  ///< empty unless attended
  std::atomic<bool> has_mail_ = false;
  std::atomic<bool> in_bulk_call_ = false;
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<int> size_ = 0;

  // These belong to the attending thread; without one, to whoever holds the mutex.
  std::unique_ptr<protocol::collectives::Clerk> clerk_;  ///< from this rank's first view on
  const void* lazy_caller_ = nullptr;
};

}  // namespace skipring::runtime
