#include "features/objects/binding/binding_of.hpp"
#include "features/pool/binding/session.hpp"

namespace skipring::detail {

using features::pool::PoolDriver;

struct UntypedPool::State {
  std::shared_ptr<PoolDriver> driver;
  std::string name;
  PoolOptions options;
  features::pool::Pool* pool = nullptr;
};

UntypedPool::UntypedPool(Service& service, std::string name, const std::string& types,
                         bool has_functions, PoolOptions options)
    : state_(std::make_unique<State>(
          State{features::objects::binding_of<PoolDriver>(service), std::move(name), options})) {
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
  for (const auto& worker : workers) {
    worker->stop = state_->options.stop;
    worker->secures = driver.context.options.survive_failures;
  }
  return features::pool::Session(driver, *state_->pool, state_->name, workers).run(roots);
}

}  // namespace skipring::detail
