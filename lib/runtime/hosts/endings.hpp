#pragma once

#include "runtime/context.hpp"

#include <deque>
#include <map>

namespace skipring::runtime {

/// Holds, quiesces, and the end of the service.
class Endings final : public protocol::EndingHost {
 public:
  Endings(const Context& context, protocol::Node& node) : context_(context), node_(node) {}

  // Any thread.
  std::uint64_t begin_hold();
  void end_hold(std::uint64_t token);
  Future<void> quiesce();
  /// Does nothing the second time.
  void begin_shutdown();

  // The progress thread.
  void failed(Errc code, const std::string& what) override;
  void abandon_futures();

 private:
  std::optional<int> awaited_inbox() override { return context_.quiet_rounds.awaited_inbox(); }
  void quiet_round_ended(bool mismatch) override { context_.quiet_rounds.end_round(mismatch); }
  void quiesced() override;
  void finished() override;
  void report_stall(const std::string& text) override;

  const Context context_;
  protocol::Node& node_;
  std::atomic<std::uint64_t> tokens_ = 0;
  std::map<std::uint64_t, Generation> holds_;
  std::deque<Owed> quiesces_;
};

}  // namespace skipring::runtime
