#pragma once

#include "features/gather/gather.hpp"
#include "runtime/binding.hpp"

#include <deque>

namespace skipring::features::gather {

class AllGather final : public runtime::Binding, Gather::Listener {
 public:
  explicit AllGather(const runtime::Context& context) : context_(context) {}

  /// Any thread.
  Future<std::vector<Content>> contribute(wire::Slice payload);

 private:
  protocol::Feature& feature() override { return gather_; }
  void gathered(Gather::Result result) override;
  void abandon_futures() override;

  const runtime::Context context_;
  Gather gather_{*this};
  std::deque<runtime::Owed> calls_;
};

}  // namespace skipring::features::gather
