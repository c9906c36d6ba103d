#pragma once

#include <skipring/toolkit/untyped_remote.hpp>

#include "features/remote/binding/lanes.hpp"
#include "features/remote/binding/shared.hpp"

namespace skipring::features::remote {

/// The serving side of one object: it runs the handler as a callback, and puts each answer in the
/// outbox at once, so that none waits for a later request's handler.
class Server {
 public:
  using Handler = detail::UntypedRemote::Handler;

  Server(Shared& shared, ObjectId id, const std::string& name, const std::string& title,
         Handler handler);

  /// The progress thread, as in Object::Listener.
  void serve(std::vector<Requests> run);
  /// Any thread. Waits for a running handler, unless that is the caller, and destroys it. Requests
  /// are treated from then on as if the handler threw.
  void withdraw();

 private:
  class Outgoing;

  void run_handler(const Handler* handler, const Requests& requests);
  void handle(const Handler* handler, int origin, wire::Bytes arguments,
              std::vector<std::byte>* answer) const;
  void handle_call(const Handler* handler, const Requests& requests, wire::Bytes arguments,
                   std::vector<std::byte>& answer);
  void send_answer(const Requests& requests, Tag tag, wire::Bytes answer);

  Shared& shared_;
  runtime::Gate& gate_;
  const ObjectId id_;
  const std::string& name_;
  const std::string& title_;
  const std::string handler_title_;

  std::atomic<bool> withdrawn_ = false;
  std::recursive_mutex running_;  // guards `handler_`, and is held during a run
  std::shared_ptr<const Handler> handler_;
  Lanes lanes_;
};

}  // namespace skipring::features::remote
