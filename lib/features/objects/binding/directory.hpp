#pragma once

#include "features/objects/declarations.hpp"
#include "runtime/binding.hpp"

#include <set>

namespace skipring::features::objects {

/// The names of a service's toolkit objects. Thread-safe.
class Directory final : public runtime::Binding, Declarations::Listener {
 public:
  explicit Directory(const runtime::Context& context) : context_(context) {}

  /// Does not wait. `signature` names the object's types and options. A name that this rank has
  /// used before is `invalid_argument`; if ranks differ, the service fails with `mismatch`.
  ObjectId declare(std::string kind, std::string name, std::string signature);

 private:
  protocol::Feature& feature() override { return declarations_; }
  void mismatch(const std::string& what) override;

  const runtime::Context context_;
  Declarations declarations_{*this};
  std::mutex mutex_;
  std::set<std::string> names_;
};

}  // namespace skipring::features::objects
