// Sizes and counts far beyond the usual. Each case runs in a job of its own, because they measure
// the process's memory.

#include "runtime/helpers.hpp"

#include <doctest/doctest.h>
#include <malloc.h>

#include <filesystem>
#include <thread>

using namespace skipring;
using namespace test;

namespace {

std::int64_t heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

std::int64_t open_files() {
  const std::filesystem::directory_iterator files("/proc/self/fd");
  return std::distance(begin(files), end(files));
}

}  // namespace

TEST_SUITE_BEGIN("scale");

TEST_CASE("M1: 2^31 + 1 bytes arrive intact in one copy while other traffic passes" *
          doctest::timeout(200)) {
  constexpr std::size_t bytes = (std::size_t{1} << 31) + 1;
  const auto is_whole = [](const Content& content) {
    return is_pattern(content.bytes(), bytes, 1);
  };
  Service service(MPI_COMM_WORLD,
                  {.judge = [&](const Proposal& p) { return p.text() == "small" || is_whole(p); }});

  if (rank() == 0) {
    service.broadcast(pattern(bytes, 1));
    const auto delivered = service.flush();
    service.broadcast("overtakes", {.channel = 1});
    CHECK(service.submit_proposal("small").get().approved());
    CHECK_FALSE(delivered.ready());
  } else {
    CHECK(service.inbox(1).pop()->text() == "overtakes");
    CHECK(service.stats().bytes_received < bytes);
    CHECK(is_whole(service.inbox().pop().value()));
  }
  service.quiesce().get();

  if (rank() == 1) service.send(0, pattern(bytes, 1));
  if (rank() == 0) CHECK(is_whole(service.inbox().pop().value()));
  service.quiesce().get();

  if (rank() == 0) CHECK(service.submit_proposal(pattern(bytes, 1)).get().approved());
  service.shutdown();
  CHECK(std::cmp_less(process_status("VmHWM") * 1024, bytes + bytes / 4));
}

TEST_CASE("5000 services in turn leak nothing" * doctest::timeout(200)) {
  const auto run = [](int count) {
    for (int i = 0; i < count; ++i) {
      Service service(MPI_COMM_WORLD, {.judge = [](const Proposal&) { return true; }});
      service.broadcast("x");
      service.submit_proposal("x");
    }
  };
  run(500);
  const auto heap = heap_bytes(), files = open_files();
  const auto threads = process_status("Threads"), resident_kib = process_status("VmRSS");
  run(4500);
  CHECK(heap_bytes() - heap < 1 << 20);
  CHECK(process_status("VmRSS") - resident_kib < 8 << 10);
  CHECK(open_files() == files);
  // A thread that has been joined may be listed for a moment longer.
  wait_until([&] { return process_status("Threads") <= threads; });
}

TEST_CASE("10000 short-lived submitting threads leave nothing behind") {
  Service service(MPI_COMM_WORLD);
  const auto run = [&](int threads) {
    for (int i = 0; i < threads; i += 10) {
      on_threads(10, [&](int) {
        service.broadcast("x");
        service.submit_proposal("x");
        service.inbox().try_pop();
      });
      if (i % 500 == 0) service.quiesce().get();  // a long backlog would leave free buffers behind
    }
    while (service.inbox().pop_until_quiet()) {
    }
  };
  run(1000);
  const auto heap = heap_bytes();
  run(10000);
  CHECK(heap_bytes() - heap < 4 << 20);
  CHECK(std::cmp_equal(service.stats().messages_received, 11000 * (size() - 1)));
}

TEST_CASE("M4: a flood beside a slow reader takes bounded memory") {
  constexpr int count = 100000;
  Service service(MPI_COMM_WORLD, {.inbox_limit_bytes = 4 << 20});
  const auto before_kib = process_status("VmHWM");
  const auto message = pattern(4000, 0);
  for (int i = 0; i < count; ++i) {
    if (rank() == 0) {
      service.broadcast(message);
    } else {
      REQUIRE(is_pattern(service.inbox().pop()->bytes(), 4000, 0));
      if (i % 5000 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  service.shutdown();
  CHECK(process_status("VmHWM") - before_kib < 64 << 10);
}

TEST_CASE("P1: 100000 proposals may be open at once") {
  constexpr std::uint64_t count = 100000;
  Gate verdicts;
  std::uint64_t approvals = 0;
  Service service(MPI_COMM_WORLD,
                  {.judge =
                       [&](const Proposal&) {
                         verdicts.pass();
                         return true;
                       },
                   .on_decision = [&](const Decision& d) { approvals += d.approved(); }});
  for (std::uint64_t i = 0; i < count / size(); ++i) {
    service.submit_proposal("", {.key = i % 2 == 0 ? "" : std::to_string(i % 1000)});
  }
  wait_until([&] { return service.stats().proposals_open == count; });
  barrier();
  verdicts.open();
  service.shutdown();
  CHECK(approvals == count);
}

TEST_SUITE_END();
