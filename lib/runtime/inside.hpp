#pragma once

namespace skipring::runtime {

class Gate;

/// Marks the calling thread while a service has it run the application's code: a callback, the
/// executor, or a function given to a feature. The service cannot end before that returns.
class Inside {
 public:
  explicit Inside(const Gate& gate);
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside();

  /// Whether the calling thread is so marked, at any depth.
  static bool service(const Gate& gate);
  static bool any_running_service();

 private:
  const Gate& gate_;
  const Inside* outer_;
};

}  // namespace skipring::runtime
