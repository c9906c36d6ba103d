// The stall report. When a wait makes no progress, an inquiry follows the chain of who waits for
// whom, and the rank at its end says what holds it up. Nothing is ever aborted for being slow.
#pragma once

#include "protocol/context.hpp"

#include <functional>
#include <map>

namespace skipring::protocol {

class Watchdog {
 public:
  struct Wait {
    std::string what;  ///< names the wait in the report, and tells it from the others
    Subject subject;
    std::uint64_t progress;
    std::string cause{};  ///< if it is known without an inquiry
  };

  /// `follow` takes one step of an inquiry on this rank.
  Watchdog(Context& context, std::function<Lead(const Subject&)> follow);

  Time next_check() const { return next_check_; }
  /// `waits` are all that this rank waits for now.
  void check(Time now, const std::vector<Wait>& waits);
  void on_inquiry(Inquiry inquiry);
  void on_finding(const Finding& finding);

 private:
  struct Watched {
    std::uint64_t progress;
    Time since;
    Time patience;  ///< doubles with each report
  };
  struct Open {
    std::string heading;
    Finding latest;
  };

  void report(const Open& inquiry);

  Context& context_;
  std::function<Lead(const Subject&)> follow_;
  Time next_check_;
  std::map<std::string, Watched> watched_;
  std::map<std::uint64_t, Open> open_;
  std::uint64_t inquiries_ = 0;
};

}  // namespace skipring::protocol
