#pragma once

#include <rootless_ops.h>
#include <skipring/service.hpp>

#include <deque>
#include <memory>
#include <optional>
#include <vector>

namespace skipring::rlo {

/// What a pickup hands to the program.
class Delivery : public RLO_user_msg {
 public:
  Delivery(RLO_COMM_TAGS kind, RLO_ID id, RLO_Vote result, std::span<const std::byte> bytes);
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;

 private:
  std::vector<char> storage_;
};

struct Callbacks {
  iar_cb_func_t judge;
  iar_cb_func_t action;
  void* context;
};

/// One RLO engine: a service without callback threads. The program's one thread owns it.
class Engine {
 public:
  /// Collective, waits.
  Engine(MPI_Comm comm, std::size_t max_size, Callbacks callbacks);

  Service& service() { return service_; }
  /// The caller's data, checked against the engine's largest size.
  std::span<const std::byte> checked(const void* data, std::size_t size) const;

  void propose(const void* data, std::size_t size, RLO_ID id);
  /// These two are about the latest proposal, and run no callback.
  RLO_Req_stat proposal_state();
  RLO_Vote proposal_vote();

  /// Null if nothing has arrived.
  std::unique_ptr<Delivery> pick_up();

 private:
  Options options();
  void learn(const Decision& decision);

  std::size_t max_size_;
  Callbacks callbacks_;
  std::deque<std::unique_ptr<Delivery>> decisions_;
  Future<Decision> proposal_;
  RLO_Req_stat state_ = RLO_INVALID;
  bool approved_ = false;
  Service service_;  // last, as its callbacks use the rest
};

}  // namespace skipring::rlo
