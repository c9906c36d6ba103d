#include "features/objects/binding/binding_of.hpp"
#include "features/pool/binding/session.hpp"
#include "features/saves/binding/driver.hpp"

namespace skipring::detail {

using features::pool::PoolDriver;
using features::saves::SaveDriver;

struct UntypedPool::State {
  std::shared_ptr<PoolDriver> driver;
  std::shared_ptr<SaveDriver> saves;
  std::string name, types;
  PoolOptions options;
  features::pool::Pool* pool = nullptr;
};

UntypedPool::UntypedPool(Service& service, std::string name, const std::string& types,
                         bool has_functions, PoolOptions options)
    : state_(std::make_unique<State>(State{features::objects::binding_of<PoolDriver>(service),
                                           features::objects::binding_of<SaveDriver>(service),
                                           std::move(name), types, options})) {
  constexpr int most_threads = 4096;
  const std::string pool = "the WorkPool \"" + state_->name + "\"";
  if (!has_functions) {
    throw Error(Errc::invalid_argument, pool + " was given an empty function for work or combine");
  }
  if (options.threads < 1 || options.threads > most_threads) {
    throw Error(Errc::invalid_argument,
                "PoolOptions::threads of " + pool + " is " + std::to_string(options.threads) +
                    ", and must be from 1 to " + std::to_string(most_threads));
  }
  PoolDriver& driver = *state_->driver;
  const std::string signature = types + "; threads = " + std::to_string(options.threads) +
                                (options.stop != nullptr ? ", with a Stop" : ", without a Stop");
  state_->pool =
      &driver.open(driver.directory.declare("WorkPool", state_->name, signature), state_->name);
}

UntypedPool::~UntypedPool() = default;

int UntypedPool::threads() const { return state_->options.threads; }

std::vector<std::byte> UntypedPool::run(std::span<const std::unique_ptr<PoolWorker>> workers,
                                        std::size_t roots) {
  runtime::Gate::check_may_wait("a WorkPool's run()");
  PoolDriver& driver = *state_->driver;
  if (!driver.context.gate.admits()) driver.context.gate.refuse();
  SaveDriver& saves = *state_->saves;
  for (const auto& worker : workers) {
    worker->stop = state_->options.stop;
    worker->secures = driver.context.options.survive_failures || saves.is_on();
  }
  const std::uint64_t checksum = saves.is_on() ? features::pool::checksum_of_roots(*workers[0]) : 0;
  return features::pool::Session(driver, *state_->pool, state_->name, workers).run(roots, [&] {
    return saves.is_on() ? std::optional(saves.label_run(state_->name, state_->types, checksum))
                         : std::nullopt;
  });
}

}  // namespace skipring::detail
