#pragma once

#include "threads/cores.hpp"
#include "transport/doorbell.hpp"
#include "transport/mpi.hpp"
#include "transport/survival/canary.hpp"
#include "transport/survival/deaths.hpp"
#include "transport/survival/launcher.hpp"
#include "transport/survival/throttle.hpp"
#include "transport/wake/waker.hpp"
#include "wire/frame.hpp"

#include <atomic>
#include <deque>
#include <map>
#include <random>
#include <set>

namespace skipring::transport {

/// What the progress thread owes a mesh that has nothing to do right now; the later, the more.
enum class Need {
  nothing,    ///< a ring will announce whatever comes
  listening,  ///< a datagram will probably announce whatever comes
  polling,    ///< something may come unannounced
  attention   ///< a transfer is under way, and may need calls to MPI to move
};

/// FIFO links for frames between all processes of one communicator, numbered by their ranks in it.
/// After construction, which is collective, one thread at a time owns it, and no call waits.
class Mesh {
 public:
  class Listener {
   public:
    virtual void on_frame(int process, wire::Frame frame) = 0;
    virtual void on_link_error(int process, const std::string& why) = 0;

   protected:
    ~Listener() = default;
  };

  /// `node` is the same number in all processes of a node. Without `wake_socket` it opens none. For
  /// `before_sleep`, see wait_asleep().
  Mesh(Communicator comm, int node, bool wake_socket = false,
       const std::function<void()>& before_sleep = {});
  Mesh(const Mesh&) = delete;
  Mesh& operator=(const Mesh&) = delete;
  ~Mesh();

  /// Any thread may use it, with the tags below. Every MPI has at least 32767.
  const Communicator& communicator() const { return comm_; }
  static int view_tag(std::uint64_t epoch) { return 2 + static_cast<int>(epoch % 10000); }
  static int roll_tag(std::uint64_t epoch) { return 10000 + view_tag(epoch); }
  static int spawn_tag(std::uint64_t epoch) { return 20000 + view_tag(epoch); }
  /// Any thread. See transport::call_roll(); false too once the mesh is closing.
  bool call_roll(const std::vector<int>& ranks, int tag, const std::function<bool(bool)>& gives_up);
  const std::vector<int>& nodes() const { return nodes_; }
  /// Among the processes for which `works` holds, as it must for this one.
  threads::Crowding crowding(const std::function<bool(int)>& works) const;

  void send(int process, wire::Frame frame);
  /// Wakes those that have been sent to.
  void ring();
  /// Reports what has arrived or failed. Returns whether anything moved. If it throws, close.
  bool poll(Listener& listener);
  /// Whether a frame has been announced, and has not arrived yet.
  bool expects_frames() const { return counter_.is_ahead_of(announced_received_); }
  Need need() const;
  /// Gives up on a process that is dead or excluded: sends and receives no more.
  void forget(int process);

  /// Collective: ends once all processes have called it and every frame has been received. Go on
  /// polling until closed(); frames that arrive meanwhile are dropped.
  void close();
  /// Ends without the others, who may be dead: when its own sends are out, or at `deadline`.
  void abandon(Clock::time_point deadline);
  bool closed() const { return phase_ == Phase::closed; }

  /// Limits the mesh to these links, and makes close() a goodbye on each, which the other end
  /// answers at once. So a process can close and exit while the others go on.
  void close_in_pairs_with(const std::vector<int>& partners);
  bool has_been_left() const { return pairs_ && pairs_->any_heard; }
  bool is_deserted() const { return pairs_ && pairs_->unheard.empty() && all_sent(); }

 private:
  enum class Phase { open, saying_goodbye, in_barrier, abandoning, closed };

  using LinkError = std::pair<int, std::string>;
  struct Arrival {
    wire::Frame frame;
    MPI_Request request = MPI_REQUEST_NULL;  ///< for the head, and then for the body
    bool head_read = false;
    bool failed = false;
    Canary canary{};
  };
  struct Source {
    std::deque<Arrival> arrivals;
    std::map<std::uint64_t, wire::Block> transfers;
  };
  struct Peer {
    std::shared_ptr<Doorbell> bell;
    int counter = -1;
  };

  struct Goodbyes {
    std::set<int> unsaid;
    std::set<int> unheard;
    bool any_heard = false;
  };

  void say_goodbye(int process);
  void hear_goodbye(int process);
  void post_send(int process, wire::Slice bytes, int tag, bool synchronous);
  void take_turn(Throttle::Turn turn);
  void start_send(Throttle::Send send);
  bool release_sends();
  bool all_sent() const { return sends_.empty() && !(throttle_ && throttle_->holds_any()); }
  void announce(int process);
  bool test_sends();
  void drop_ended_sends();
  bool match_heads();
  bool test_arrivals(int process, Source& source, Listener& listener);
  Canary guard(std::byte* buffer, std::size_t size);
  void fail(int process, Arrival& arrival, std::string why);
  bool completed(int process, Arrival& arrival);
  void read_head(int process, Source& source, Arrival& arrival);
  bool advance_closing();

  Communicator comm_;
  Deaths deaths_;
  FrameCounter counter_;
  std::vector<int> nodes_;
  std::map<int, cpu_set_t> cores_;  // of the processes on this node
  std::map<int, Peer> bells_;
  std::vector<bool> announces_;  // by process: whether it counts its frames on this one's bell
  bool all_announce_ = true;
  std::uint32_t announced_received_ = 0;
  std::vector<Doorbell*> to_ring_;
  Waker waker_;
  bool neighbours_announce_ = true;

  std::vector<MPI_Request> sends_;
  std::vector<std::pair<int, wire::Slice>> sent_;  // beside `sends_`
  std::vector<int> done_indices_;
  std::vector<MPI_Status> done_statuses_;
  std::vector<bool> written_;
  std::optional<Throttle> throttle_;  // only where readers in shared memory may die

  std::map<int, Source> sources_;
  std::vector<int> receiving_;
  std::set<int> forgotten_;
  /// Of a message that did not fit; none is delivered after it.
  std::uint64_t unallocated_bytes_ = 0;
  std::vector<LinkError> link_errors_;
  std::optional<std::mt19937_64> canary_words_;  // only where senders may die

  Phase phase_ = Phase::open;
  std::optional<Goodbyes> pairs_;
  bool orderly_ = false;
  // A roll call that is given up leaves messages that nobody receives. MPI would give them to the
  // next communicator that takes this one's place, so then no process frees it.
  std::atomic<int> unfinished_rolls_ = 0;
  std::atomic<bool> takes_rolls_ = true;
  wire::Block has_strays_{1};  // on any process; the barrier reduces it
  MPI_Request barrier_ = MPI_REQUEST_NULL;
  Clock::time_point deadline_;
};

}  // namespace skipring::transport
