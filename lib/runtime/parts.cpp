#include "runtime/parts.hpp"

namespace skipring::runtime {
namespace {

std::vector<protocol::Feature*> features_of(const Bindings& bindings) {
  std::vector<protocol::Feature*> features;
  for (const auto& binding : bindings) features.push_back(&binding->feature());
  return features;
}

}  // namespace

Parts::Parts(const std::shared_ptr<void>& owner, const Options& options, const Settings& settings,
             Gate& gate, observe::Observer& observer, Setup setup, MakeBindings make_bindings)
    : callbacks(gate, observer),
      promises(owner, gate, observer, callbacks, node),
      quiet_rounds(gate, node),
      context{options, settings, gate, observer, callbacks, promises, quiet_rounds},
      spawner(setup.config, setup.identity.service, options.spawn, settings.wake_socket),
      links(context, std::move(setup.network), std::move(setup.fragility)),
      messages(context, node, setup.config),
      proposals(context, node),
      endings(context, node),
      views(context, node, links, spawner),
      bindings(make_bindings(context)),
      node(setup.config, {links, messages, proposals, endings, views}, setup.process,
           features_of(bindings)) {
  if (observer.trace) {
    for (const auto& each : bindings) observer.trace->add_feature(each->feature().name());
  }
  views.start(setup.layout, setup.process);
}

}  // namespace skipring::runtime
