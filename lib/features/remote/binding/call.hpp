#pragma once

#include <skipring/toolkit/untyped_remote.hpp>

#include "runtime/promises.hpp"

namespace skipring::features::remote {

class Endpoint;

/// The future of one call, with its answer in the same allocation.
class Call : public detail::FutureState {
 public:
  /// `endpoint` lives as long as the service's parts.
  static std::shared_ptr<Call> make(const runtime::Promises& promises, Endpoint& endpoint,
                                    detail::AnswerType type);
  Call(std::weak_ptr<runtime::Promises> maker, Endpoint& endpoint)
      : FutureState(std::move(maker)), endpoint_(endpoint) {}

  /// The progress thread, before it resolves the future. `answer` lies in `owner`.
  virtual void take(int rank, const wire::Slice& owner, wire::Bytes answer) = 0;
  /// The object does not end before `task` has.
  void then(Task task) override;

 private:
  Endpoint& endpoint_;
};

}  // namespace skipring::features::remote
