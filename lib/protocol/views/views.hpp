// Takes this process from one view to the next.
//
// A change has two halves. Installing a settlement needs no callback: it completes the old view's
// streams, fails its open proposals, and lets the new view's traffic flow. The barrier follows once
// the old view's callbacks are over, and only then are the new view's proposals judged and its
// messages handled.
#pragma once

#include "protocol/views/resizer.hpp"
#include "protocol/views/roster_paxos.hpp"

namespace skipring::protocol {

class Views : private RosterPaxos::Listener {
 public:
  /// `end` is called once, with the reason if the end is a loss.
  Views(Context& context, Member& member, std::function<void(std::optional<std::string>)> end);

  void start(std::shared_ptr<const Layout> layout);
  RosterPaxos& paxos() { return paxos_; }
  const RosterPaxos& paxos() const { return paxos_; }
  Resizer& resizer() { return resizer_; }
  const Resizer& resizer() const { return resizer_; }

  /// Whether this process is a member, and its view's protocols are not stopped.
  bool running() const { return !stopped_ && context_.links.rank() >= 0; }
  /// Takes a message of the state channel.
  void on_state(Slice message);
  /// Begins the barrier that is due. Returns true if the table has to be looked at again.
  bool pass_barriers();
  void view_passed(const Slice& saved_state);
  /// The view passed last, unless no handler may start now.
  std::optional<std::uint64_t> open_to_handlers() const {
    return resizer_.holds_handlers() ? std::nullopt : passed_view_;
  }
  /// Drives a resize, and the end of the service. Only while running().
  void advance();

 private:
  struct Barrier {
    std::uint64_t epoch;
    Settlement settlement;
    ViewChange change;

    std::vector<Slice> feature_states{};  ///< if this rank is to give its state
    std::optional<Slice> state{};
    bool begun = false;
  };

  StopReport stop(const std::vector<int>& suspects) override;
  void install(Settlement settlement, const Layout& before) override;
  void finish() override { end_(std::nullopt); }
  void lose(const std::string& why) override { end_(why); }

  void complete_old_view(const Settlement& settlement);
  void enter(Settlement settlement, View view, std::shared_ptr<const Layout> layout);
  bool gives_state(const Barrier& barrier) const;

  Context& context_;
  Member& member_;
  std::function<void(std::optional<std::string>)> end_;
  RosterPaxos paxos_;
  Resizer resizer_;
  std::list<Barrier> barriers_;
  std::optional<Slice> state_header_;
  std::optional<std::uint64_t> passed_view_;  // none during a barrier
  bool stopped_ = false;
  bool has_state_ = false;
};

}  // namespace skipring::protocol
