#include "features/objects/declarations.hpp"

#include <xxhash.h>

namespace skipring::features::objects {
namespace {

std::string describe(const Declaration& declaration) {
  const std::string& signature = declaration.signature;
  return "rank " + std::to_string(declaration.rank) + " has made it as " + declaration.kind +
         (signature.empty() ? "" : " (" + signature + ")");
}

}  // namespace

ObjectId Declaration::id() const {
  ObjectId id = 0;
  for (const std::string* part : {&kind, &name, &signature}) {
    id = XXH64(part->data(), part->size(), id);
  }
  return id;
}

void Declarations::declare(Declaration declaration, protocol::Generation cause) {
  declaration.rank = port().rank();
  learn(declaration, cause);
}

void Declarations::on_view(const protocol::ViewChange& change) {
  const int root = change.view.members.front();
  parent_ = change.rank < 0 || change.rank == root ? -1 : port().tree(root).parent;
  if (parent_ < 0) return;
  // In the first generation, because any open quiesce may have covered what the old view has lost.
  for (const auto& [name, declaration] : known_) port().send(parent_, wire::encode(declaration), 0);
}

void Declarations::on_messages(const protocol::Delivery& delivery) {
  delivery.for_each([&](wire::Bytes bytes) {
    learn(wire::decode<Declaration>(wire::share(delivery.bytes, bytes)), delivery.generation);
  });
}

void Declarations::learn(const Declaration& declaration, protocol::Generation cause) {
  const auto [found, is_new] = known_.try_emplace(declaration.name, declaration);
  const Declaration& first = found->second;
  if (is_new) {
    if (parent_ >= 0) port().send(parent_, wire::encode(declaration), cause);
  } else if (first.kind != declaration.kind || first.signature != declaration.signature) {
    listener_.mismatch("the ranks differ on the object \"" + first.name + "\": " + describe(first) +
                       ", but " + describe(declaration));
  }
}

}  // namespace skipring::features::objects
