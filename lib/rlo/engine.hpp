#pragma once

#include "framing.hpp"

#include <rootless_ops.h>
#include <skipring/service.hpp>

#include <deque>
#include <memory>
#include <optional>
#include <vector>

namespace skipring::rlo {

/// A message in the program's hands, to send or picked up. Its data is aligned, and a NUL follows.
class Buffer : public RLO_msg {
 public:
  /// A broadcast, whose first `frame_bytes` do not count as its data.
  explicit Buffer(Bytes bytes, std::size_t frame_bytes = 0);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// Without the frame.
  Bytes content() const;

 private:
  std::vector<char> storage_;
  std::size_t frame_bytes_;
};

struct Callbacks {
  iar_cb_func_t judge;
  iar_cb_func_t action;
  void* context;
};

/// The flags at the top of rootless_ops.h. They change what this rank shows its program, and not
/// what it sends, so ranks may differ in them.
struct Mode {
  bool paced;
  bool framed;
  bool approved_only;
};

/// One RLO engine: a service without callback threads. The program's one thread owns it.
class Engine {
 public:
  /// Collective, waits.
  Engine(MPI_Comm comm, std::size_t max_size, Callbacks callbacks, Mode mode);

  Service& service() { return service_; }
  bool is_paced() const { return mode_.paced; }
  bool has_flag() const { return mode_.paced || mode_.framed || mode_.approved_only; }
  /// Runs the due callbacks and, if paced, admits a broadcast. False if there was nothing to do.
  bool progress();

  std::unique_ptr<Buffer> new_message(const void* data, std::size_t size) const;
  std::unique_ptr<Buffer> blank_message() const;
  void broadcast(const Buffer& message);
  bool broadcasts_arrived();

  void propose(const void* data, std::size_t size, RLO_ID id);
  /// These two are about the latest proposal, and run no callback.
  RLO_Req_stat proposal_state();
  RLO_Vote proposal_vote();

  /// Makes the next broadcast that has arrived ready for pickup. False if there is none.
  bool admit_broadcast();
  /// The last that is ready for pickup, or null.
  Buffer* newest() const { return ready_.empty() ? nullptr : ready_.back().get(); }
  /// Null if there is nothing.
  std::unique_ptr<Buffer> pick_up();
  /// Returns how many messages were not picked up.
  std::size_t drop_unread();

 private:
  Options options();
  void learn(const Decision& decision);
  /// The caller's data, checked against the engine's largest size.
  Bytes checked(const void* data, std::size_t size) const;
  std::unique_ptr<Buffer> as_broadcast(Bytes data) const;

  std::size_t max_size_;
  Callbacks callbacks_;
  Mode mode_;
  std::deque<std::unique_ptr<Buffer>> ready_;
  std::optional<Future<void>> flush_;  ///< begun after the latest broadcast
  Future<Decision> proposal_;
  RLO_Req_stat state_ = RLO_INVALID;
  bool approved_ = false;
  Service service_;  // last, as its callbacks use the rest
};

}  // namespace skipring::rlo
