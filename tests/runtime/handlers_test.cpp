// H1, and the calls for code that wraps a service. H2 is in joining_scenarios.cpp.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>

#include <thread>

using namespace skipring;
using namespace test;

namespace {

Options handling(int channel, std::function<void(const Message&)> handler, Options options = {}) {
  options.on_message[channel] = std::move(handler);
  return options;
}

struct Request {
  int client, round, hops;
};

/// Passes a request round the ring, and answers it at its last hop.
void serve_request(const Message& message) {
  Service& service = Service::current();
  Request request = message.as<Request>();
  if (request.hops-- == 0) {
    service.send(request.client, Payload::of(request.round));
  } else {
    service.send((service.rank() + 1) % service.size(), Payload::of(request), {.channel = 1});
  }
}

}  // namespace

TEST_SUITE_BEGIN("routed");

TEST_CASE("H1 E2: no quiet round ends while a server's handler owes an answer") {
  for (const int threads : {0, 1, 3}) {
    Service service(MPI_COMM_WORLD, handling(1, serve_request, {.callback_threads = threads}));
    for (int round = 0; round < 10; ++round) {
      const int requests = (round + rank()) % 5;
      for (int hops = 0; hops < requests; ++hops) {
        service.send(round % size(), Payload::of(Request{rank(), round, hops}), {.channel = 1});
      }
      int answers = 0;
      for (; const auto answer = service.inbox().pop_until_quiet(); ++answers) {
        REQUIRE(answer->as<int>() == round);
      }
      REQUIRE(answers == requests);
    }
  }
}

TEST_CASE("H1: each channel's messages are handled one at a time, in order, on the pool") {
  constexpr int count = 2000;
  struct Channel {
    std::atomic<int> inside = 0;
    std::vector<int> next = std::vector<int>(size());
    std::atomic<int> faults = 0;
  };
  std::array<Channel, 2> channels;
  Options options{.callback_threads = 4, .tuning = small_pieces()};
  for (const int number : {0, 1}) {
    options.on_message[number] = [&channel = channels[number]](const Message& message) {
      channel.faults += ++channel.inside != 1;
      channel.faults += message.as<int>() != channel.next[message.origin()]++;
      if (message.as<int>() % 500 == 0) {
        channel.faults += thread_name() != "skipring-call";
        std::this_thread::yield();
      }
      --channel.inside;
    };
  }
  Service service(MPI_COMM_WORLD, options);
  on_threads(2, [&](int channel) {
    for (int i = 0; i < count; ++i) {
      service.broadcast(Payload::of(i), {.channel = channel, .to_self = true});
    }
  });
  service.quiesce().get();
  for (const Channel& channel : channels) {
    CHECK(channel.faults == 0);
    CHECK(channel.next == std::vector<int>(size(), count));
  }
  CHECK(service.stats().messages_unread == 0);
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("details");

TEST_CASE("H1: a message is in flight until its handler returns") {
  Gate entered, may_return;
  Service service(MPI_COMM_WORLD, handling(0, [&](const Message&) {
                    entered.open();
                    may_return.pass();
                  }));
  if (rank() == 0) service.send(1, "");
  const auto quiet = service.quiesce();
  if (rank() == 1) entered.pass();
  barrier();
  let_traffic_pass(service);
  CHECK_FALSE(quiet.ready());
  barrier();
  may_return.open();
  quiet.get();
}

TEST_CASE("H1 M4: a stuck handler slows its channel's senders, and no other channel") {
  Gate may_return;
  std::atomic<int> handled = 0;
  const auto handler = [&](const Message& message) {
    may_return.pass();
    if (number_of(message) == handled) ++handled;
  };
  Service service(MPI_COMM_WORLD, handling(0, handler, {.inbox_limit_bytes = 16 << 10}));
  if (rank() == 0) {
    int sent = 0;
    for (int round = 0; round < 20; ++round) {
      while (sent < 200 && service.try_send(1, numbered(sent, 1024))) ++sent;
      let_traffic_pass(service, 1);
    }
    CHECK(sent < 40);
    signal_rank(1);
    for (; sent < 200; ++sent) service.send(1, numbered(sent, 1024));
  } else if (rank() == 1) {
    await_signal(0);
    may_return.open();
    wait_until([&] { return handled == 200; });
  }
}

TEST_CASE("H1 C2: with zero threads a handler runs only in run_callbacks and in waits") {
  std::vector<std::thread::id> threads;
  const auto handler = [&](const Message&) { threads.push_back(std::this_thread::get_id()); };
  Service service(MPI_COMM_WORLD, handling(0, handler, {.callback_threads = 0}));
  service.send(rank(), "");
  wait_until([&] { return service.stats().callbacks_queued > 0; });
  service.send(rank(), "");
  CHECK(threads.empty());
  wait_until([&] { return service.run_callbacks() > 0; });
  CHECK_FALSE(threads.empty());
  service.quiesce().get();
  CHECK(threads == std::vector(2, std::this_thread::get_id()));
}

TEST_CASE("H1 C3: a handler may send past the window and propose, but not wait") {
  Journal journal;
  const auto handler = [&](const Message&) {
    Service& self = Service::current();
    for (int i = 0; i < 100; ++i) self.send(self.rank(), numbered(i, 1024), {.channel = 1});
    self.submit_proposal("from a handler");
    journal.add(thrown_by([&] { self.inbox(2).pop(); }).kind_name);
  };
  Service service(MPI_COMM_WORLD, handling(0, handler, {.inbox_limit_bytes = 4096}));
  service.send(rank(), "");
  wait_until([&] { return journal.has_line({"would_deadlock"}); });
  service.quiesce().get();
  CHECK(drain(service.inbox(1)).size() == 100);
  CHECK(std::cmp_equal(service.stats().approvals, size()));
}

TEST_CASE("H1 E4: a handler that throws fails the service on every rank, and is not called again") {
  std::atomic<int> calls = 0;
  {
    Service service(MPI_COMM_WORLD, handling(0, [&](const Message&) {
                      ++calls;
                      throw std::runtime_error("bad request");
                    }));
    barrier();
    CHECK_FAILS_SAYING(aborted, "bad request", {
      for (int i = 0; rank() == 0 && i < 100; ++i) service.send(1, "");
      service.inbox(1).pop();
    });
  }
  CHECK(calls == (rank() == 1 ? 1 : 0));
}

TEST_CASE("H1: ranks may differ in which channels have a handler") {
  std::atomic<int> handled = 0;
  const auto count = [&](const Message&) { ++handled; };
  Service service(MPI_COMM_WORLD, handling(rank(), count));
  service.broadcast("", {.channel = 1, .to_self = true});
  service.quiesce().get();
  CHECK(handled == (rank() == 1 ? size() : 0));
  if (rank() != 1) CHECK(std::ssize(drain(service.inbox(1))) == size());
}

TEST_CASE("a handler without a function, or for no channel, is refused on all ranks") {
  const auto construct = [](const Options& options) {
    const Service service(MPI_COMM_WORLD, options);
  };
  CHECK_FAILS_SAYING(invalid_argument, "on_message", construct(handling(-1, serve_request)));
  CHECK_FAILS_SAYING(invalid_argument, "256", construct(handling(256, serve_request)));
  CHECK_FAILS_SAYING(invalid_argument, "empty function for channel 7", construct(handling(7, {})));
  const Thrown thrown = thrown_by([&] { construct(rank() == 1 ? handling(7, {}) : Options{}); });
  CHECK(contains(thrown.text, "rank 1"));
  construct(handling(255, serve_request));
}

TEST_CASE("is_calling() holds in this service's callbacks, and nowhere else") {
  const Service other(MPI_COMM_WORLD);
  Journal journal;
  const auto note = [&](const std::string& where) {
    if (Service::current().is_calling() && !other.is_calling()) journal.add(where);
  };
  for (const int threads : {0, 1}) {
    Options options{.judge =
                        [&](const Proposal&) {
                          note("judge");
                          return true;
                        },
                    .callback_threads = threads};
    Service service(MPI_COMM_WORLD, handling(0, [&](const Message&) { note("handler"); }, options));
    service.send(rank(), "");
    if (rank() == 0) service.submit_proposal("");
    service.flush().then([&](const Future<void>&) { note("continuation"); });
    service.quiesce().get();
    CHECK_FALSE(service.is_calling());
  }
  for (const char* where : {"judge", "handler", "continuation"}) {
    CHECK(std::ranges::count(journal.lines(), where) == 2);
  }
}

TEST_CASE("refuse() on one rank makes the others' constructors throw, naming the cause") {
  const Thrown thrown = thrown_by([] {
    if (rank() == 1) {
      Service::refuse(MPI_COMM_WORLD,
                      std::make_exception_ptr(Error(Errc::too_large, "the table does not fit")));
    }
    const Service service(MPI_COMM_WORLD);
  });
  CHECK(contains(thrown.text, "rank 1"));
  CHECK(contains(thrown.text, "the table does not fit"));
  if (rank() == 1) CHECK(thrown.kind_name == "too_large");

  CHECK_FAILS_SAYING(invalid_argument, "cause", Service::refuse(MPI_COMM_WORLD, nullptr));
  Service service(MPI_COMM_WORLD);
  CHECK(service.submit_proposal("").get().approved());
}

TEST_SUITE_END();
