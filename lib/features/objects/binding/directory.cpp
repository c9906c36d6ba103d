#include "features/objects/binding/directory.hpp"

#include "runtime/job/fork.hpp"

namespace skipring::features::objects {

ObjectId Directory::declare(std::string kind, std::string name, std::string signature) {
  runtime::refuse_in_forked_child();
  if (!context_.gate.admits()) context_.gate.refuse();
  if (const std::lock_guard lock(mutex_); !names_.insert(name).second) {
    throw Error(Errc::invalid_argument,
                "the name \"" + name +
                    "\" has already served an object of this service: give this " + kind +
                    " another");
  }
  const Declaration declaration{std::move(kind), std::move(name), std::move(signature)};
  context_.gate.submit(runtime::Command{[this, declaration](protocol::Generation cause) {
    declarations_.declare(declaration, cause);
  }});
  return declaration.id();
}

void Directory::mismatch(const std::string& what) {
  context_.gate.fail_with(Error(Errc::mismatch, what));
}

}  // namespace skipring::features::objects
