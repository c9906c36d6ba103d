// P1 to P6. The suite "routed" runs at any size on every route; "details" needs three ranks.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <map>
#include <set>

using namespace skipring;
using namespace std::chrono_literals;
using namespace test;

TEST_SUITE_BEGIN("routed");

TEST_CASE("P1 P3 P5: all ranks learn the same outcomes once, and the approvals in one order") {
  constexpr int each = 40;
  const int me = rank(), ranks = size();
  const auto vetoed = [](int number) { return number % 5 == 3; };
  const auto bytes_of = [](int number) -> std::size_t {
    return number % 13 == 0 ? 50000 : 4 + number;
  };
  std::vector<Decision> learnt;
  std::vector<std::atomic<bool>> reported(each);
  Service service(MPI_COMM_WORLD,
                  {.judge =
                       [&](const Proposal& p) {
                         const int number = number_of(p);
                         if (vetoed(number) && (number + p.origin()) % ranks == me) {
                           return Vote::reject("no from " + std::to_string(me));
                         }
                         return Vote::approve(number - me);
                       },
                   .on_decision =
                       [&](const Decision& d) {
                         learnt.push_back(d);
                         if (d.origin() == me) reported.at(number_of(d)) = true;
                       },
                   .keep_decisions = true,
                   .callback_threads = 2,
                   .tuning = small_pieces()});

  std::vector<Future<Decision>> futures;
  futures.reserve(each);
  for (int i = 0; i < each; ++i) {
    const std::string key = i % 4 == 0 ? "key" + std::to_string(i % 3) : "";
    futures.push_back(service.submit_proposal(numbered(i, bytes_of(i)), {.key = key}));
  }
  for (int i = 0; i < each; ++i) {
    const Decision decision = futures[i].get();
    CHECK(number_of(decision) == i);
    CHECK(decision.approved() == !vetoed(i));
    if (decision.approved()) CHECK(reported[i].load());
  }
  service.shutdown();

  std::string approvals;
  std::set<std::string> outcomes;
  std::vector<int> latest(ranks, -1);
  std::uint64_t sequence = 0;
  for (const auto& d : learnt) {
    const int number = number_of(d);
    CHECK(d.bytes().size() == bytes_of(number));
    outcomes.insert(describe(d));
    if (!d.approved()) {
      CHECK(d.outcome() == Outcome::rejected);
      CHECK(d.rejected_by() == (number + d.origin()) % ranks);
      CHECK(d.reason() == "no from " + std::to_string(d.rejected_by()));
      continue;
    }
    approvals += describe(d) + "\n";
    CHECK(d.sequence() == sequence++);
    CHECK(number > latest[d.origin()]);
    latest[d.origin()] = number;
    CHECK(d.tally().count == ranks);
    CHECK(d.tally().max == number);
    CHECK(d.tally().min == number - ranks + 1);
    CHECK(d.tally().sum == number * ranks - ranks * (ranks - 1) / 2);
  }
  CHECK(std::ssize(learnt) == each * ranks);
  CHECK(outcomes.size() == learnt.size());
  for (const auto& future : futures) CHECK(outcomes.contains(describe(future.get())));

  std::string queued;
  std::size_t queued_count = 0;
  for (; const auto d = service.decisions().pop(); ++queued_count) {
    if (d->approved()) queued += describe(*d) + "\n";
  }
  CHECK(queued_count == learnt.size());
  CHECK(queued == approvals);
  for (const auto& outcome : outcomes) approvals += outcome;
  CHECK(same_everywhere(approvals));
}

TEST_CASE("P2 P5: a veto and a timeout decide while other judges are still busy") {
  const int me = rank(), vetoer = last_rank();
  Gate verdicts;
  std::vector<Outcome> learnt;
  Service service(MPI_COMM_WORLD,
                  {.judge =
                       [&](const Proposal& p) {
                         if (p.text() == "veto" && me == vetoer) return false;
                         verdicts.pass();
                         return true;
                       },
                   .on_decision = [&](const auto& d) { learnt.push_back(d.outcome()); }});
  if (me == 0) {
    CHECK(service.submit_proposal("veto").get().rejected_by() == vetoer);
    const Decision late = service.submit_proposal("late", {.key = "k", .timeout = 5ms}).get();
    CHECK(late.outcome() == Outcome::timed_out);
    CHECK(late.text() == "late");
  }
  barrier();
  verdicts.open();
  service.shutdown();
  std::ranges::sort(learnt);
  CHECK(learnt == std::vector{Outcome::rejected, Outcome::timed_out});
}

TEST_CASE("P2: timeouts that race with the votes end the same way everywhere") {
  std::map<ProposalId, std::string> learnt;
  Service service(
      MPI_COMM_WORLD,
      {.judge = [](const Proposal&) { return true; },
       .on_decision = [&](const Decision& d) { CHECK(learnt.emplace(d.id(), describe(d)).second); },
       .tuning = small_pieces()});
  for (int i = 0; i < 30; ++i) {
    const auto future = service.submit_proposal(numbered(i, i % 7 == 0 ? 100000 : 4),
                                                {.key = i % 2 ? "k" : "", .timeout = i * i * 10us});
    if (i % 3 == 0) future.wait();
  }
  service.shutdown();
  CHECK(std::ssize(learnt) == 30 * size());
  std::string all;
  for (const auto& entry : learnt) all += entry.second;
  CHECK(same_everywhere(all));
}

TEST_CASE("P4: when all ranks race for many names each has one winner, whom the losers see") {
  const int names = size() <= 5 ? 300 : 60;
  std::mutex mutex;
  std::map<std::string, int, std::less<>> owners;
  const auto taken = [&](std::string_view name) {
    const std::lock_guard lock(mutex);
    return owners.contains(name);
  };
  Service service(MPI_COMM_WORLD, {.judge = [&](const Proposal& p) { return !taken(p.key()); },
                                   .on_decision =
                                       [&](const Decision& d) {
                                         CHECK(d.approved() == !taken(d.key()));
                                         const std::lock_guard lock(mutex);
                                         if (d.approved()) owners.emplace(d.key(), d.origin());
                                       },
                                   .callback_threads = 1 + rank() % 3});
  std::vector<Future<Decision>> claims;
  claims.reserve(names);
  for (int i = 0; i < names; ++i) {
    const std::string name = std::to_string(rank() % 2 == 0 ? i : names - 1 - i);
    claims.push_back(service.submit_proposal(name, {.key = name}));
  }
  int won = 0;
  for (const auto& claim : claims) {
    won += claim.get().approved();
    CHECK(taken(claim.get().key()));
  }
  service.shutdown();
  CHECK(allreduce(won) == names);
  std::string table;
  for (const auto& [name, owner] : owners) table += name + "=" + std::to_string(owner) + " ";
  CHECK(same_everywhere(table));
}

TEST_CASE("P6: on_decision may make blocking collective calls") {
  const int me = rank(), ranks = size();
  MPI_Comm callbacks = MPI_COMM_NULL;
  MPI_Request request{};
  MPI_Comm_idup(MPI_COMM_WORLD, &callbacks, &request);
  wait(request);
  int approvals = 0;
  {
    Service service(
        MPI_COMM_WORLD,
        {.judge =
             [&](const Proposal& p) { return number_of(p) != 4 || me != (p.origin() + 1) % ranks; },
         .on_decision =
             [&](const Decision& d) {
               if (!d.approved()) return;
               const int name = d.origin() * 100 + number_of(d);
               CHECK(allreduce(name, MPI_MAX, callbacks) == name);
               ++approvals;
             },
         .tuning = small_pieces()});
    for (int i = 0; i < 6; ++i) {
      const auto future = service.submit_proposal(numbered(i, i == 1 ? 60000 : 4),
                                                  {.key = (i + me) % 2 == 0 ? "file" : ""});
      if (i == me % 6) future.wait();
    }
  }
  CHECK(approvals == 5 * ranks);
  MPI_Comm_free(&callbacks);
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("details");

TEST_CASE("P1: any one judge can veto, the origin's too, and a rank without a judge approves") {
  const int me = rank();
  Options options;
  if (me != 1) options.judge = [me](const Proposal& p) { return p.as<int>() != me; };
  Service service(MPI_COMM_WORLD, options);
  for (int vetoer = 0; vetoer < size(); ++vetoer) {
    const Decision decision = service.submit_proposal(Payload::of(vetoer)).get();
    CHECK(decision.approved() == (vetoer == 1));
    CHECK(decision.rejected_by() == (vetoer == 1 ? -1 : vetoer));
    CHECK(decision.id().origin == me);
    CHECK(decision.tally().count == 0);
  }
}

TEST_CASE("P1: several vetoes give one answer, and dropping a future cancels nothing") {
  std::set<std::string> learnt;
  Service service(
      MPI_COMM_WORLD,
      {.judge = [me = rank()](const Proposal&) { return Vote::reject(std::to_string(me)); },
       .on_decision =
           [&](const Decision& d) {
             CHECK(d.reason() == std::to_string(d.rejected_by()));
             learnt.insert(describe(d));
           }});
  for (int i = 0; i < 200; ++i) service.submit_proposal(Payload());
  service.shutdown();
  CHECK(std::ssize(learnt) == 200 * size());
  std::string all;
  for (const auto& line : learnt) all += line;
  CHECK(same_everywhere(all));
}

TEST_CASE("P1: the tally is over the votes that carried a value") {
  using Limits = std::numeric_limits<std::int64_t>;
  Service service(MPI_COMM_WORLD, {.judge = [me = rank()](const Proposal& p) -> Vote {
                    if (me > 1) return true;
                    return Vote::approve(p.as_vector<std::int64_t>().at(me));
                  }});
  const auto tally_of = [&](std::int64_t first, std::int64_t second) {
    const Tally t = service.submit_proposal(std::array{first, second}).get().tally();
    return std::vector<std::int64_t>{t.count, t.min, t.max, t.sum};
  };
  CHECK(tally_of(5, 7) == std::vector<std::int64_t>{2, 5, 7, 12});
  CHECK(tally_of(-5, -7) == std::vector<std::int64_t>{2, -7, -5, -12});
  CHECK(tally_of(Limits::max(), Limits::min()) ==
        std::vector<std::int64_t>{2, Limits::min(), Limits::max(), -1});
  CHECK(tally_of(Limits::max(), 1)[3] == Limits::min());
}

TEST_CASE("P2: a judge that throws rejects, and reasons and keys arrive as they were") {
  const std::string odd("{} %s \n\0\xff", 9);
  Service service(MPI_COMM_WORLD, {.judge = [&, me = rank()](const Proposal& p) -> Vote {
                    if (me != 2) return true;
                    if (p.text() == "throw") throw std::runtime_error("disk {full}");
                    if (p.text() == "throw anything") throw 42;
                    return Vote::reject(std::string(p.key()));
                  }});
  CHECK(service.submit_proposal("throw").get().reason() == "disk {full}");
  CHECK(service.submit_proposal("throw anything").get().rejected_by() == 2);
  CHECK(service.submit_proposal("", {.key = odd}).get().reason() == odd);
  const std::string long_key(100000, 'k');
  const Decision cut = service.submit_proposal("", {.key = long_key}).get();
  CHECK(cut.key() == long_key);
  CHECK(cut.reason() == long_key.substr(0, 64 << 10));
}

TEST_CASE("P2: a timeout may be zero or as long as the type allows") {
  Gate verdicts;
  Service service(MPI_COMM_WORLD, {.judge = [&](const Proposal&) {
                    verdicts.pass();
                    return true;
                  }});
  const auto endless = service.submit_proposal("", {.timeout = std::chrono::nanoseconds::max()});
  CHECK(service.submit_proposal("", {.timeout = 0ns}).get().outcome() == Outcome::timed_out);
  CHECK(endless.wait_for(1ms) == std::future_status::timeout);
  CHECK_FALSE(endless.ready());
  barrier();
  verdicts.open();
  CHECK(endless.get().approved());
}

TEST_CASE("P3: a proposal submitted after an approval was seen comes after it") {
  Service service(MPI_COMM_WORLD);
  std::int64_t previous = -1;
  for (int turn = 0; turn < 30; ++turn) {
    std::int64_t sequence = -1;
    if (turn % size() == rank()) {
      sequence = static_cast<std::int64_t>(service.submit_proposal("turn").get().sequence());
      CHECK(sequence > previous);
    } else {
      service.submit_proposal("noise");
    }
    previous = allreduce(sequence, MPI_MAX);
  }
}

TEST_CASE("P3: proposals that follow each other on different threads keep their order") {
  std::vector<int> expected(size());
  Service service(MPI_COMM_WORLD, {.on_decision = [&](const Decision& d) {
                    CHECK(d.as<int>() == expected[d.origin()]++);
                  }});
  std::mutex turn;
  int next = 0;
  on_threads(8, [&](int) {
    for (int i = 0; i < 100; ++i) {
      const std::lock_guard lock(turn);
      service.submit_proposal(Payload::of(next++));
    }
  });
  service.shutdown();
  CHECK(expected == std::vector<int>(size(), 800));
}

TEST_CASE("P3 P4: an open proposal delays later approvals and its key, but no other key") {
  Gate verdict;
  Journal events;
  Service service(
      MPI_COMM_WORLD,
      {.judge =
           [&](const Proposal& p) {
             events.add("judge " + std::string(p.text()));
             if (p.text() == "slow") verdict.pass();
             return p.text() != "bad";
           },
       .on_decision = [&](const auto& d) { events.add("learn " + std::string(d.text())); },
       .callback_threads = 3});
  Future<Decision> other;
  if (rank() == 0) {
    service.submit_proposal("slow", {.key = "a"});
    service.submit_proposal("same", {.key = "a"});
    other = service.submit_proposal("other", {.key = "b"});
    CHECK_FALSE(service.submit_proposal("bad", {.key = "c"}).get().approved());
  }
  wait_until([&] { return events.has_line({"judge other"}); });
  let_traffic_pass(service);
  CHECK_FALSE(events.has_line({"judge same"}));
  CHECK_FALSE(events.has_line({"learn other"}));
  if (rank() == 0) CHECK_FALSE(other.ready());
  barrier();
  verdict.open();
  service.shutdown();
  const std::string all = events.text();
  CHECK(all.find("learn slow") < all.find("judge same"));
  CHECK(all.find("learn same") < all.find("learn other"));
}

TEST_CASE("P4 P5: the next of a key, and an approved future, wait until on_decision returns") {
  Gate entered, leave;
  std::atomic<bool> judged_second = false;
  Service service(MPI_COMM_WORLD, {.judge =
                                       [&, me = rank()](const Proposal& p) {
                                         if (p.text() == "second") judged_second = true;
                                         return p.text() == "first" || me != 1;
                                       },
                                   .on_decision =
                                       [&](const Decision&) {
                                         entered.open();
                                         leave.pass();
                                       },
                                   .callback_threads = 2});
  if (rank() == 0) {
    const auto first = service.submit_proposal("first", {.key = "k"});
    const auto second = service.submit_proposal("second", {.key = "k"});
    entered.pass();
    await_signal(1);
    CHECK(service.submit_proposal("keyless").get().rejected_by() == 1);
    let_traffic_pass(service);
    CHECK_FALSE(first.ready());
    CHECK_FALSE(second.ready());
    CHECK_FALSE(judged_second.load());
    leave.open();
    CHECK(first.get().approved());
    CHECK(second.get().rejected_by() == 1);
  } else {
    leave.open();
    if (rank() == 1) {
      wait_until([&] { return judged_second.load(); });
      signal_rank(0);
    }
  }
}

TEST_CASE("P4: a key that is passed round keeps a replicated counter exact") {
  int counter = 0;
  Service service(MPI_COMM_WORLD,
                  {.judge = [&](const Proposal& p) { return p.as<int>() == counter; },
                   .on_decision = [&](const Decision& d) { counter += d.approved(); },
                   .callback_threads = 4});
  int won = 0;
  for (int guess = 0; guess < 100; ++guess) {
    won += service.submit_proposal(Payload::of(guess), {.key = "counter"}).get().approved();
  }
  service.shutdown();
  CHECK(counter == 100);
  CHECK(allreduce(won) == 100);
}

TEST_SUITE_END();
