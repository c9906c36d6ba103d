#pragma once

#include <skipring/error.hpp>
#include <skipring/future.hpp>
#include <skipring/inbox.hpp>
#include <skipring/options.hpp>
#include <skipring/stats.hpp>

#include <mpi.h>

#include <exception>
#include <memory>
#include <vector>

namespace skipring {
namespace detail {
class Core;
}

/// While one lives, its rank counts as busy: no quiesce, quiet round or shutdown ends.
class SKIPRING_API Hold {
 public:
  Hold(Hold&& other) noexcept;
  Hold& operator=(Hold&& other) noexcept;
  ~Hold();

 private:
  friend class Service;
  Hold(std::weak_ptr<detail::Core> core, std::uint64_t token);

  std::weak_ptr<detail::Core> core_;
  std::uint64_t token_;
};

/// Rootless broadcast and agreement among the ranks of a communicator. Every method is thread-safe.
/// None is collective or waits unless it says so.
class SKIPRING_API Service {
 public:
  /// Collective, waits. The service works on its own duplicate of `comm`. All ranks construct and
  /// shut down their services in one order. If it fails on one rank, it throws on all.
  explicit Service(MPI_Comm comm, Options options = {});
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  /// Calls shutdown(), but logs instead of throwing. If an exception is unwinding, the service
  /// fails on every rank instead. In one of its own callbacks, it aborts the job.
  ~Service();

  /// Collective. Takes the constructor's place on a rank that has failed to make its options, so
  /// that the other ranks' constructors throw too, naming `cause`.
  [[noreturn]] static void refuse(MPI_Comm comm, const std::exception_ptr& cause);

  /// Inside a callback, the service that runs it. Elsewhere, `invalid_argument`.
  static Service& current();
  /// Whether the calling thread is inside a function that this service has called, where it must
  /// not end the service.
  bool is_calling() const noexcept;

  int rank() const;
  int size() const;

  /// Sends to every other rank. Waits while the channel is over its window, except in a callback.
  void broadcast(Payload payload, SendOptions options = {});
  /// Sends to one rank, which may be this one. Waits like broadcast().
  void send(int rank, Payload payload, SendOptions options = {});
  /// These two return false instead of waiting, and then leave the payload untouched.
  [[nodiscard]] bool try_broadcast(Payload&& payload, SendOptions options = {});
  [[nodiscard]] bool try_send(int rank, Payload&& payload, SendOptions options = {});
  /// A vector that is moved in is untouched too, which it would not be in a temporary Payload.
  template <std::same_as<std::vector<std::byte>> Bytes>
  [[nodiscard]] bool try_broadcast(Bytes&& bytes, SendOptions options = {}) {
    return try_adopt(std::nullopt, std::forward<Bytes>(bytes), options);
  }
  template <std::same_as<std::vector<std::byte>> Bytes>
  [[nodiscard]] bool try_send(int rank, Bytes&& bytes, SendOptions options = {}) {
    return try_adopt(rank, std::forward<Bytes>(bytes), options);
  }
  /// Ready once all that this rank has sent so far is in its receivers' inboxes.
  [[nodiscard]] Future<void> flush();
  Inbox<Message>& inbox(int channel = 0);

  /// Collective. Gives every member the payloads of all members' matching calls, in rank order.
  /// After a death it has the dead rank's part on all survivors or on none.
  Future<std::vector<Content>> all_gather(Payload payload);

  /// Asks every rank's judge. An approved future is ready after this rank's on_decision.
  Future<Decision> submit_proposal(Payload payload, ProposalOptions options = {});
  /// Needs Options::keep_decisions.
  Inbox<Decision>& decisions();
  /// With zero callback threads, runs the callbacks that are due and returns their number.
  std::size_t run_callbacks();

  [[nodiscard]] Hold hold();
  /// Collective. Ready when every rank has made the matching call, and what they began before it
  /// is over, with all that callbacks began in response.
  [[nodiscard]] Future<void> quiesce();
  /// Collective, waits. Keeps forwarding and judging until all ranks have called it and nothing is
  /// in flight. Inboxes stay readable. Calling it again does nothing.
  void shutdown();

  /// The latest view that this rank has reached.
  View view() const;
  /// Any one rank may call it. Ready after this rank's on_view for the new view.
  Future<View> resize(int size);
  /// Collective over the view's members, waits. They are in rank order; the caller frees it.
  MPI_Comm make_comm();

  Stats stats() const;

 private:
  friend struct detail::Access;
  bool try_adopt(std::optional<int> rank, std::vector<std::byte>&& bytes, SendOptions options);

  std::shared_ptr<detail::Core> core_;
};

}  // namespace skipring
