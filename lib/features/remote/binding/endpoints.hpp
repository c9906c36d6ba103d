#pragma once

#include "features/remote/binding/endpoint.hpp"
#include "runtime/binding.hpp"

namespace skipring::features::remote {

/// The Remote objects of one service.
class Endpoints final : public runtime::Binding, Host {
 public:
  explicit Endpoints(const runtime::Context& context) : shared_{context, Remotes(*this)} {}

  /// Any thread. It serves nothing before its open().
  Endpoint& add(ObjectId id, std::string name, Server::Handler handler);

 private:
  protocol::Feature& feature() override { return shared_.remotes; }
  void abandon_futures() override;
  void add_stats(Stats& stats) const override;
  void warn(const std::string& text) override;
  void fail(const std::string& text) override;

  Shared shared_;
  std::mutex mutex_;
  std::list<Endpoint> endpoints_;
};

}  // namespace skipring::features::remote
