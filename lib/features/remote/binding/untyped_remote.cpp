#include <skipring/toolkit/untyped_remote.hpp>

#include "features/objects/binding/directory.hpp"
#include "features/remote/binding/endpoints.hpp"
#include "runtime/core.hpp"
#include "runtime/job/exit_watch.hpp"

namespace skipring::detail {

struct UntypedRemote::State {
  State(std::shared_ptr<Core> owner, features::remote::Endpoint& own)
      : core(std::move(owner)), endpoint(own) {}

  std::shared_ptr<Core> core;
  features::remote::Endpoint& endpoint;
  int exceptions_at_start = std::uncaught_exceptions();
  std::atomic<bool> closed = false;
};

UntypedRemote::UntypedRemote(Service& service, std::string name, std::string signature,
                             Handler handler) {
  if (!handler) {
    throw Error(Errc::invalid_argument, "Remote \"" + name + "\" needs a handler, on every rank");
  }
  const std::shared_ptr<Core>& core = Access::core(service);
  const runtime::Parts& parts = core->parts();
  const auto id =
      parts.binding<features::objects::Directory>().declare("Remote", name, std::move(signature));
  auto& endpoints = parts.binding<features::remote::Endpoints>();
  state_ = std::make_unique<State>(core, endpoints.add(id, std::move(name), std::move(handler)));
  state_->endpoint.open();  // last, because the handler may use this object at once
}

UntypedRemote::~UntypedRemote() { close(std::uncaught_exceptions() > state_->exceptions_at_start); }

void UntypedRemote::close(bool unwinds) {
  // A child has none of the service's threads, and a process that has failed waits for nobody.
  if (runtime::in_forked_child || runtime::failing_exit_status() != 0) return;
  if (state_->closed.exchange(true)) return;
  // The others may be waiting for something that an exception has cut off.
  // But on a rank that is being removed, `closed` is the ordinary way out.
  runtime::Gate& gate = state_->core->gate();
  state_->endpoint.close(!runtime::Inside::service(gate) && (!unwinds || gate.status.removed()));
}

Future<Content> UntypedRemote::call(int rank, Bytes arguments) {
  const auto keep = [](const Content& answer) -> std::shared_ptr<const void> {
    return std::make_shared<Content>(answer);
  };
  return Access::future<Content>(state_->endpoint.call(rank, arguments, {.unpack = keep}));
}

void UntypedRemote::call(int rank, Bytes arguments, AnswerType type, FutureBase& future) {
  future = Access::future<void>(state_->endpoint.call(rank, arguments, type));
}

void UntypedRemote::post(int rank, Bytes arguments) { state_->endpoint.post(rank, arguments); }

void UntypedRemote::post_all(Bytes arguments) { state_->endpoint.post_all(arguments); }

}  // namespace skipring::detail
