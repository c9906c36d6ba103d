// Takes this process from one view to the next.
//
// A change has two halves. Installing a settlement needs no callback: it completes the old view's
// streams, fails its open proposals, and lets the new view's traffic flow. The barrier follows once
// the old view's callbacks are over, and only then are the new view's proposals judged.
#pragma once

#include "protocol/views/agreement.hpp"
#include "protocol/views/resizer.hpp"

namespace skipring::protocol {

class Views : private Agreement::Listener {
 public:
  /// `end` is called once, with the reason if the end is a loss.
  Views(Context& context, Member& member, std::function<void(std::optional<std::string>)> end);

  void start(std::shared_ptr<const Layout> layout);
  Agreement& agreement() { return agreement_; }
  const Agreement& agreement() const { return agreement_; }
  Resizer& resizer() { return resizer_; }
  const Resizer& resizer() const { return resizer_; }

  /// Whether this process is a member, and its view's protocols are not stopped.
  bool running() const { return !stopped_ && context_.links.rank() >= 0; }
  /// Takes what has arrived on any channel to where it belongs.
  void route(const Delivery& delivery);
  /// Begins the barrier that is due. Returns true if the docket has to be looked at again.
  bool pass_barriers();
  void view_passed(const Slice& saved_state);
  /// Drives a resize, and the end of the service. Only while running().
  void advance();

 private:
  struct Barrier {
    std::uint64_t epoch;
    Settlement settlement;
    ViewChange change;

    std::optional<Slice> state{};
    bool begun = false;
  };

  Testimony testify(const std::vector<int>& suspects) override;
  Settlement propose(const std::map<int, Testimony>& testimonies,
                     std::optional<int> resize_to) override;
  void install(Settlement settlement) override;
  void finish() override { end_(std::nullopt); }
  void lose(const std::string& why) override { end_(why); }

  void complete_old_view(const Settlement& settlement);
  void enter(Settlement settlement, std::shared_ptr<const Layout> layout);
  void on_state(Slice message);
  bool gives_state(const Barrier& barrier) const;

  Context& context_;
  Member& member_;
  std::function<void(std::optional<std::string>)> end_;
  Agreement agreement_;
  Resizer resizer_;
  std::uint64_t view_epoch_ = 0;
  std::list<Barrier> barriers_;
  std::optional<Slice> state_header_;
  bool stopped_ = false;
  bool has_state_ = false;
};

}  // namespace skipring::protocol
