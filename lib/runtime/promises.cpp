#include "runtime/promises.hpp"

namespace skipring::runtime {
namespace {

class Thrown final : public Result {
 public:
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): get() throws it
  explicit Thrown(Error error) : error_(std::move(error)) {}
  const void* get() const override { throw Error(error_); }

 private:
  Error error_;
};

class Failed final : public Result {
 public:
  explicit Failed(std::shared_ptr<Failure> failure) : failure_(std::move(failure)) {}
  const void* get() const override { failure_->raise(); }

 private:
  std::shared_ptr<Failure> failure_;
};

}  // namespace

Promises::Promises(const std::shared_ptr<void>& owner, Gate& gate, observe::Observer& observer,
                   Callbacks& callbacks, protocol::Node& node)
    : self_(std::shared_ptr<Promises>(owner, this)),
      gate_(gate),
      observer_(observer),
      callbacks_(callbacks),
      node_(node) {}

void Promises::fail(const Owed& owed, const Error& error) {
  resolve(owed, std::make_unique<Thrown>(error));
}

void Promises::abandon(const Owed& owed) {
  if (auto failure = gate_.status.failure()) {
    resolve(owed, std::make_unique<Failed>(std::move(failure)));
  } else {
    fail(owed, Error(Errc::closed, "the service has ended on this rank before the result came"));
  }
}

void Promises::resolve(const Owed& owed, std::unique_ptr<Result> result) {
  for (Task& task : owed.promise->resolve(std::move(result))) {
    post_continuation(std::move(task), owed.generation);
  }
  gate_.announce(topic::futures);
}

void Promises::continue_soon(Task task) {
  // It counts as work, unless the service takes no more from this thread.
  const auto shared = std::make_shared<Task>(std::move(task));
  const auto post = [this, shared](Generation cause) {
    post_continuation(std::move(*shared), cause);
  };
  if (gate_.try_submit(Command{.run = post, .runs_after_end = true})) return;

  Task uncounted = continuation(std::move(*shared), std::nullopt);
  if (!gate_.pool().post_unless_stopped(uncounted)) uncounted();
}

void Promises::post_continuation(Task task, Generation cause) {
  std::optional<Generation> counted;
  if (!node_.ended()) {
    counted = node_.workload().generation_of(cause);
    node_.workload().begin(*counted);
  }
  callbacks_.post(continuation(std::move(task), counted));
}

Task Promises::continuation(Task function, std::optional<Generation> counted) {
  return [this, function = std::move(function), counted]() mutable {
    callbacks_.call("a future's continuation", counted.value_or(protocol::from_application), [&] {
      const observe::Trace::Span span(observer_.trace.get(), "then");
      std::exchange(function, {})();
    });
    if (counted) gate_.answer([this, generation = *counted] { node_.workload().end(generation); });
  };
}

}  // namespace skipring::runtime
