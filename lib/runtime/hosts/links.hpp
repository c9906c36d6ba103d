#pragma once

#include "runtime/context.hpp"
#include "transport/network.hpp"

namespace skipring::runtime {

/// A service's network. The progress thread owns it, except where a function says otherwise.
class Links final : public protocol::LinkHost {
 public:
  Links(const Context& context, std::unique_ptr<transport::Network> network,
        std::unique_ptr<transport::Fragility> fragility);

  transport::Network& network() const { return *network_; }
  void transmit(int process, wire::Frame frame) override;
  void count_arrival(int process, const wire::Frame& frame);

  /// Any thread. See Service::make_comm().
  MPI_Comm make_comm();
  /// Any thread, once the progress thread has let go.
  void release();

 private:
  Gate& gate_;
  observe::Observer& observer_;
  std::mutex in_use_;  // keeps make_comm() and release() apart
  std::unique_ptr<transport::Network> network_;
  std::unique_ptr<transport::Fragility> fragility_;
};

}  // namespace skipring::runtime
