// The protocols' actions, carried out by the runtime or by the simulator: one host for each
// subject.
//
// Inside an action a host may read the Node, and count work in its Workload. Every other answer
// comes as a later event.
#pragma once

#include <skipring/error.hpp>
#include <skipring/view.hpp>

#include "protocol/proposals/state.hpp"
#include "protocol/roster.hpp"
#include "wire/frame.hpp"

#include <functional>
#include <string>

namespace skipring::protocol {

/// A change of view, as the host learns it.
struct ViewChange {
  View view{};
  std::shared_ptr<const Layout> layout{};
  int rank = -1;         ///< of this process; -1 for a spare, and for a rank that has just left
  bool resized = false;  ///< else a death caused it, or it is the first view
};

inline ViewChange first_view(const std::shared_ptr<const Layout>& layout, int process) {
  return {{0, layout->members(), layout->members(), {}}, layout, layout->rank_of(process)};
}

/// The point in the order of callbacks at which a member passes into a view.
struct ViewBarrier {
  ViewChange change{};
  std::optional<Slice> load_state{};  ///< this rank joins: load it before on_view
  bool save_state = false;            ///< others join: save it before on_view
};

class LinkHost {
 public:
  /// Links are FIFO, and lossless while both ends live. Never called for this process itself.
  virtual void transmit(int process, wire::Frame frame) = 0;

 protected:
  ~LinkHost() = default;
};

/// For the users' channels.
class MessageHost {
 public:
  /// Put them in the channel's inbox.
  virtual void deliver(const Delivery& delivery) = 0;
  /// Run the channel's handler on each message, then call Node::handled().
  virtual void handle(int channel, std::vector<Delivery> deliveries) = 0;
  /// After `true`, the host owes a Node::inbox_drained() once that has changed.
  virtual bool inbox_full(int channel) = 0;
  /// That much of what was sent no longer counts against the channel's window.
  virtual void release_window(int channel, std::uint64_t charge) = 0;
  /// Whether the window holds up a sender. Only the stall report asks.
  virtual bool sender_waits(int channel) = 0;
  /// The oldest Node::flush() has ended.
  virtual void flushed() = 0;

 protected:
  ~MessageHost() = default;
};

/// A proposal stays where it is while a callback is due for it, and another thread may read what
/// that callback is shown.
class ProposalHost {
 public:
  /// Run the judge, then call Node::judged().
  virtual void judge(const ProposalState& proposal) = 0;
  /// The outcome is known, so a judge that has not begun need not; judged() is still due.
  virtual void skip_judge(ProposalId id) = 0;
  /// Run on_decision, after all reported before. Return true if there is nothing to wait for, else
  /// call Node::reported() later. An approved future is ready after that.
  virtual bool report(const ProposalState& proposal) = 0;
  /// A proposal of this rank has ended without approval: its future is ready.
  virtual void settle(const ProposalState& proposal) = 0;

 protected:
  ~ProposalHost() = default;
};

class EndingHost {
 public:
  /// The inbox in whose pop_until_quiet() a thread waits, if nothing has arrived there since.
  virtual std::optional<int> awaited_inbox() = 0;
  virtual void quiet_round_ended(bool mismatch) = 0;
  /// The oldest Node::quiesce() has ended.
  virtual void quiesced() = 0;
  /// The service has ended in good order: for all, or for a rank that a resize removed. After this
  /// and after failed(), the Node does nothing more; frames transmitted before must still go out.
  virtual void finished() = 0;
  virtual void failed(Errc code, const std::string& what) = 0;
  virtual void report_stall(const std::string& text) = 0;

 protected:
  ~EndingHost() = default;
};

class ViewHost {
 public:
  /// The old view's messages are all delivered, and the new view's follow. Spares learn it too.
  virtual void enter_view(const ViewChange& change) = 0;
  /// The old view's callbacks are all over. Run the view's own, then call Node::view_passed().
  virtual void pass_view(const ViewBarrier& barrier) = 0;
  /// A resize is about to bring `next`. A rank that leaves runs hand_over and closes; all refuse
  /// sends to those that leave. Then call Node::resize_prepared().
  virtual void prepare_resize(const View& next) = 0;
  /// This rank's resize with that token is over: the latest view passed is its result.
  virtual void resize_ended(std::uint64_t token, const std::optional<Error>& error) = 0;
  /// Start `count` processes together with all others, then call Node::spawned().
  virtual void spawn(int count) = 0;
  /// Makes the layout of the roster with that epoch. A host of many Nodes may let them share one.
  virtual std::shared_ptr<const Layout> layout_for(std::uint64_t /*epoch*/,
                                                   const std::function<Layout()>& make) {
    return std::make_shared<const Layout>(make());
  }

 protected:
  ~ViewHost() = default;
};

struct Hosts {
  LinkHost& links;
  MessageHost& messages;
  ProposalHost& proposals;
  EndingHost& endings;
  ViewHost& views;
};

}  // namespace skipring::protocol
