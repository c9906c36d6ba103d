// A service's two sides of spawning: the processes that are present, and the new ones.
#pragma once

#include "protocol/roster.hpp"
#include "transport/network.hpp"

#include <skipring/options.hpp>

#include <atomic>
#include <thread>

namespace skipring::runtime {

/// Spawns on a thread of its own, because that blocks. The progress thread owns this object.
class Spawner {
 public:
  struct Result {
    transport::MeshGroup group;
    std::vector<int> new_nodes;  ///< empty after a failure
    std::string failure;
  };

  Spawner(const protocol::Config& config, std::uint64_t service_id, SpawnOptions options,
          bool wake_socket);
  Spawner(const Spawner&) = delete;
  Spawner& operator=(const Spawner&) = delete;
  ~Spawner();

  /// Every process of `layout` calls it. The doorbell rings when the result is there.
  void start(const transport::Network& network, const protocol::Layout& layout, int count);
  /// Calls the growth off, unless every process has already turned up for it.
  void cancel();
  bool busy() const { return work_ != nullptr; }
  bool has_result() const;
  Result take_result();

 private:
  struct Work;

  const protocol::Config config_;
  const std::uint64_t service_id_;
  const SpawnOptions options_;
  const bool wake_socket_;
  std::shared_ptr<Work> work_;
  std::thread thread_;
};

struct Admission {
  transport::MeshGroup group;
  int process = 0;
  std::uint64_t service_id = 0;
};

/// The collective part of a spawned process's start. It takes over what must be the same in all
/// processes into `config`. With a `refusal` on any new process, the growth fails for that reason;
/// then, or if it fails otherwise, the result is empty and the process should exit.
std::optional<Admission> join_job(protocol::Config& config, bool wake_socket,
                                  const std::optional<std::string>& refusal);

}  // namespace skipring::runtime
