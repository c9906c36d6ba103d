#pragma once

#include <skipring/service.hpp>

namespace skipring::runtime {

/// Marks the calling thread while a service has it run the application's code: a callback, the
/// executor, or a function given to Collectives. The service cannot end before that returns.
class Inside {
 public:
  explicit Inside(const detail::Core& core);
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside();

  /// Whether the calling thread is so marked, at any depth.
  static bool service(const detail::Core& core);
  static bool any_running_service();

 private:
  const detail::Core& core_;
  const Inside* outer_;
};

}  // namespace skipring::runtime
