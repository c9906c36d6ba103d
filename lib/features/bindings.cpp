// The one list of the features. Their order gives them their channels.
#include "features/bindings.hpp"

#include "features/best/binding/bests.hpp"
#include "features/collectives/binding/driver.hpp"
#include "features/exchange/binding/exchanges.hpp"
#include "features/gather/binding/all_gather.hpp"
#include "features/objects/binding/directory.hpp"
#include "features/pool/binding/driver.hpp"
#include "features/remote/binding/endpoints.hpp"
#include "features/saves/binding/driver.hpp"
#include "features/steps/binding/steps.hpp"

namespace skipring::features {
namespace {

template <class Binding, class... Arguments>
Binding& add(runtime::Bindings& all, Arguments&... arguments) {
  return static_cast<Binding&>(*all.emplace_back(std::make_unique<Binding>(arguments...)));
}

}  // namespace

runtime::Bindings make_bindings(const runtime::Context& context) {
  runtime::Bindings all;
  add<collectives::CollectivesDriver>(all, context);
  add<steps::Steps>(all, context);
  add<gather::AllGather>(all, context);
  auto& directory = add<objects::Directory>(all, context);
  auto& bests = add<best::Bests>(all, context, directory);
  add<best::JoinStateBinding>(all, bests);
  add<exchange::Exchanges>(all, context, directory);
  auto& saver = add<saves::SaveDriver>(all, context, bests.entries());
  saver.serve(add<pool::PoolDriver>(all, context, directory, bests.entries()));
  add<remote::Endpoints>(all, context);
  return all;
}

}  // namespace skipring::features
