#include <skipring/embedding.hpp>

#include <utility>

namespace skipring::embedding {
namespace {

constexpr std::chrono::milliseconds check_period(50);
constinit thread_local WaitCheck* newest_check = nullptr;

}  // namespace

WaitCheck::WaitCheck() noexcept : outer_(std::exchange(newest_check, this)) {}

WaitCheck::~WaitCheck() { newest_check = outer_; }

std::chrono::steady_clock::time_point WaitCheck::run_if_due() {
  using Clock = std::chrono::steady_clock;
  WaitCheck* const newest = newest_check;
  if (newest == nullptr) return Clock::time_point::max();
  if (const Clock::time_point now = Clock::now(); now >= newest->due_) {
    newest->due_ = now + check_period;
    newest->check();
  }
  return newest->due_;
}

}  // namespace skipring::embedding
