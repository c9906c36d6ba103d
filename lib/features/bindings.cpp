// The one list of the features. Their order gives them their channels.
#include "features/bindings.hpp"

#include "features/collectives/binding/driver.hpp"
#include "features/gather/binding/all_gather.hpp"
#include "features/objects/binding/directory.hpp"
#include "features/steps/binding/steps.hpp"

namespace skipring::features {

runtime::Bindings make_bindings(const runtime::Context& context) {
  runtime::Bindings all;
  all.push_back(std::make_unique<collectives::CollectivesDriver>(context));
  all.push_back(std::make_unique<steps::Steps>(context));
  all.push_back(std::make_unique<gather::AllGather>(context));
  all.push_back(std::make_unique<objects::Directory>(context));
  return all;
}

}  // namespace skipring::features
