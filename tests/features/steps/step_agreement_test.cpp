#include <skipring/skipring.hpp>

#include "support/mpi.hpp"

#include <doctest/doctest.h>

#include <csignal>
#include <random>

namespace {

using skipring::Service;
using skipring::StepAgreement;
using Steps = std::vector<std::int64_t>;

Steps run_steps(StepAgreement& agreement, std::int64_t first, std::int64_t end) {
  Steps agreed;
  for (std::int64_t step = first; step < end; ++step) {
    if (agreement.reached(step)) agreed.push_back(step);
  }
  return agreed;
}

StepAgreement* signalled_agreement = nullptr;

}  // namespace

TEST_SUITE_BEGIN("step agreement");

TEST_CASE("without a request no step is agreed and nothing is sent") {
  Service service(MPI_COMM_WORLD);
  StepAgreement agreement(service);
  const auto frames = service.stats().frames_sent;
  CHECK(run_steps(agreement, 0, 1000).empty());
  CHECK(service.stats().frames_sent == frames);
  test::barrier();
}

TEST_CASE("the agreed step is the first that no rank has passed, with the others blocked in MPI") {
  std::atomic<int> callbacks = 0;
  Service service(MPI_COMM_WORLD, {.judge = [&](const auto&) { return ++callbacks < 0; },
                                   .on_decision = [&](const auto&) { ++callbacks; },
                                   .keep_decisions = true,
                                   .callback_threads = 0,
                                   .on_view = [](const auto&) {}});
  StepAgreement agreement(service);
  const std::int64_t own = 10 * (test::rank() + 1);
  CHECK(run_steps(agreement, 0, own).empty());
  test::barrier();

  if (test::rank() != 0) test::barrier();
  if (test::rank() == 0) agreement.request();
  const Steps agreed = run_steps(agreement, own, 500);
  if (test::rank() == 0) test::barrier();
  CHECK(agreed == Steps{10 * test::size()});

  service.shutdown();
  CHECK(callbacks == 0);
  CHECK_FALSE(service.decisions().try_pop().has_value());
  CHECK(service.stats().decisions == 0);
}

TEST_CASE("requests from all ranks' signal handlers merge") {
  Service service(MPI_COMM_WORLD);
  StepAgreement agreement(service);
  signalled_agreement = &agreement;
  const auto before = std::signal(SIGUSR2, [](int) { signalled_agreement->request(); });
  std::raise(SIGUSR2);
  std::raise(SIGUSR2);
  std::signal(SIGUSR2, before);
  test::barrier();
  const Steps agreed = run_steps(agreement, 0, 50);
  REQUIRE(agreed.size() == 1);
  CHECK(agreed[0] <= 1);
  CHECK(test::same_everywhere(std::to_string(agreed[0])));
}

TEST_CASE("a rank answers before its agreement is made and after it is gone") {
  Service service(MPI_COMM_WORLD);
  if (test::rank() != 0) test::barrier();
  {
    StepAgreement first(service);
    if (test::rank() == 0) first.request();
    CHECK(run_steps(first, 0, 5) == Steps{0});
  }
  if (test::rank() == 0) test::barrier();

  if (test::rank() == 0) test::barrier();
  {
    StepAgreement second(service);
    if (test::rank() == 0) second.request();
    // The others have passed their last step, so the request comes too late for all.
    CHECK(run_steps(second, 0, 5) == (test::size() == 1 ? Steps{0} : Steps{}));
  }
  if (test::rank() != 0) test::barrier();
}

TEST_CASE("a stuck judge and the proposals behind it do not delay a step") {
  std::atomic<bool> released = false;
  Service service(MPI_COMM_WORLD, {.judge = [&](const auto&) {
                    test::wait_until([&] { return released.load(); });
                    return true;
                  }});
  StepAgreement agreement(service);
  const auto stuck = service.submit_proposal("slow");
  agreement.request();
  CHECK(run_steps(agreement, 0, 5).size() == 1);
  released = true;
  CHECK(stuck.get().sequence() < static_cast<std::uint64_t>(test::size()));
}

TEST_CASE("free-running ranks that ask at random agree on every step") {
  Service service(MPI_COMM_WORLD);
  StepAgreement agreement(service);
  std::mt19937 random(test::rank());
  std::string agreed;
  for (std::int64_t step = 0; step < 200'000; ++step) {
    if (step % 10'000 == 0) test::barrier();
    if (random() % 4000 == 0) agreement.request();
    if (agreement.reached(3 * step)) agreed += std::to_string(step) + " ";
  }
  CHECK(agreed.size() > 50);
  CHECK(test::same_everywhere(agreed));
}

TEST_CASE("steps that fall, and a request after shutdown, are errors") {
  Service service(MPI_COMM_WORLD);
  StepAgreement agreement(service);
  CHECK_FALSE(agreement.reached(7));
  agreement.request();
  CHECK_THROWS_WITH_AS((void)agreement.reached(3), doctest::Contains("reached(3) follows"),
                       skipring::Error);
  service.shutdown();
  CHECK_THROWS_WITH_AS((void)agreement.reached(8), doctest::Contains("shut"), skipring::Error);
}

TEST_CASE("a request on a failed service is an error, not a wait") {
  Service service(MPI_COMM_WORLD,
                  {.on_decision = [](const auto&) { throw std::runtime_error("broken"); }});
  StepAgreement agreement(service);
  test::barrier();
  if (test::rank() == 0) service.submit_proposal("x");
  const auto ask_for_ever = [&] {
    for (std::int64_t step = 0;; ++step) {
      agreement.request();
      (void)agreement.reached(step);
    }
  };
  CHECK_THROWS_WITH_AS(ask_for_ever(), doctest::Contains("broken"), skipring::Error);
}

TEST_SUITE_END();
