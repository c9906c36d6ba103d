#include <skipring/skipring.hpp>

#include "support/mpi.hpp"

#include <doctest/doctest.h>
#include <sys/stat.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <set>

namespace {

using nlohmann::json;
using skipring::Service;

/// Sets SKIPRING_TRACE to a file in a new folder, the same on all ranks.
class TracedJob {
 public:
  TracedJob() {
    std::string name = std::filesystem::temp_directory_path() / "skipring-trace-XXXXXX";
    if (test::rank() == 0) REQUIRE(mkdtemp(name.data()) != nullptr);
    folder = test::allgather(name)[0];
    path = folder / "trace.json";
    setenv("SKIPRING_TRACE", path.c_str(), 1);
  }
  ~TracedJob() {
    unsetenv("SKIPRING_TRACE");
    unsetenv("SKIPRING_TRACE_LIMIT_BYTES");
    test::barrier();
    if (test::rank() == 0) std::filesystem::remove_all(folder);
  }

  /// Collective.
  json read() const {
    test::barrier();
    return json::parse(std::ifstream(path));
  }

  std::filesystem::path folder, path;
};

std::vector<json> events_of(const json& trace, const std::string& phase, const std::string& name) {
  std::vector<json> found;
  for (const json& event : trace["traceEvents"]) {
    if (event["ph"] == phase && (name.empty() || event["name"] == name)) found.push_back(event);
  }
  return found;
}

/// The ranks at both ends of each arrow.
std::vector<std::pair<int, int>> arrows_of(const json& trace, const std::string& name) {
  std::map<std::uint64_t, json> starts;
  for (const json& start : events_of(trace, "s", name)) {
    REQUIRE(starts.emplace(start["id"], start).second);
  }
  std::vector<std::pair<int, int>> arrows;
  for (const json& end : events_of(trace, "f", name)) {
    const auto start = starts.extract(end["id"]);
    REQUIRE_FALSE(start.empty());
    CHECK(start.mapped()["name"] == end["name"]);
    arrows.emplace_back(start.mapped()["pid"], end["pid"]);
  }
  CHECK(starts.empty());
  return arrows;
}

void broadcast_once(MPI_Comm comm) {
  Service service(comm, {.route = skipring::Route::skip_ring});
  if (service.rank() == 0) service.broadcast("hello");
  const bool received = service.inbox().pop_until_quiet().has_value();
  CHECK(received == (service.rank() != 0));
  if (received) CHECK_FALSE(service.inbox().pop_until_quiet().has_value());
}

}  // namespace

TEST_CASE_FIXTURE(TracedJob, "arrows follow a broadcast hop by hop, and replace an old file") {
  if (test::rank() == 0) std::ofstream(path) << std::string(1 << 20, 'x');
  test::barrier();
  broadcast_once(MPI_COMM_WORLD);
  const json trace = read();
  CHECK(trace["otherData"]["version"] == 1);
  CHECK(std::ssize(events_of(trace, "M", "process_name")) == test::size());

  std::map<int, int> parents;
  for (const auto& [from, to] : arrows_of(trace, "broadcast"))
    CHECK(parents.emplace(to, from).second);
  CHECK(std::ssize(parents) == test::size() - 1);
  CHECK(parents == std::map<int, int>{{1, 0}, {2, 0}, {3, 2}});
}

TEST_CASE_FIXTURE(TracedJob, "proposals and callbacks appear, and keys stay text") {
  const std::string key = "\"}],\\ \n\x01 \xc3\xa9 \xff\xed\xa0\x80";
  {
    Service service(MPI_COMM_WORLD, {.judge =
                                         [](const skipring::Proposal& proposal) {
                                           if (proposal.text() == "yes")
                                             return skipring::Vote(true);
                                           return skipring::Vote::reject(std::string(60'000, '\n'));
                                         },
                                     .on_decision = [](const auto&) {}});
    if (test::rank() == 1) {
      service.submit_proposal("yes", {.key = key}).wait();
      service.submit_proposal("no", {.key = std::string(60'000, '\0')});
    }
  }
  const json trace = read();
  const auto approvals = events_of(trace, "i", "approved");
  REQUIRE(std::ssize(approvals) == test::size());
  CHECK(approvals[0]["args"]["key"] == "\"}],\\ \n\x01 \u00e9 \ufffd\ufffd\ufffd\ufffd");
  CHECK(std::ssize(events_of(trace, "i", "rejected")) == test::size());
  CHECK(std::ssize(events_of(trace, "X", "on_decision")) == 2 * test::size());
  CHECK(std::ssize(events_of(trace, "X", "judge")) > test::size());
  CHECK(events_of(trace, "b", "open proposal").size() == 2);
  CHECK(events_of(trace, "e", "open proposal").size() == 2);
  CHECK(std::ssize(arrows_of(trace, "vote")) >= test::size() - 1);
}

TEST_CASE_FIXTURE(TracedJob, "services on any communicators share the file") {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, test::rank() / 2, 0, &half);
  if (test::rank() >= 2) test::barrier();
  broadcast_once(half);
  if (test::rank() < 2) test::barrier();
  MPI_Comm_free(&half);
  broadcast_once(MPI_COMM_WORLD);

  const json trace = read();
  const auto arrows = arrows_of(trace, "broadcast");
  CHECK(std::multiset(arrows.begin(), arrows.end()) ==
        std::multiset<std::pair<int, int>>{{0, 1}, {0, 1}, {0, 2}, {2, 3}, {2, 3}});
  std::set<std::uint64_t> services;
  for (const json& view : events_of(trace, "i", "view 0")) {
    services.insert(view["args"]["service"].get<std::uint64_t>());
  }
  CHECK(services.size() == 3);
}

TEST_CASE_FIXTURE(TracedJob, "a write that was cut short is mended by the next") {
  broadcast_once(MPI_COMM_WORLD);
  test::barrier();
  if (test::rank() == 0) std::filesystem::resize_file(path, file_size(path) - 20);
  test::barrier();
  broadcast_once(MPI_COMM_WORLD);
  CHECK(std::ssize(events_of(read(), "i", "view 0")) >= 2 * test::size() - 1);
}

TEST_CASE_FIXTURE(TracedJob, "the file stops at its limit, whole") {
  setenv("SKIPRING_TRACE_LIMIT_BYTES", "20000", 1);
  {
    Service service(MPI_COMM_WORLD);
    for (int i = 0; i < 30; ++i) CHECK(service.submit_proposal("x").get().approved());
  }
  CHECK(read()["traceEvents"].size() > 50);
  CHECK(file_size(path) <= 20000);
}

TEST_CASE_FIXTURE(TracedJob, "the service runs on without a file that it cannot write") {
  if (test::rank() == 0) REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  test::barrier();
  for (const auto& bad : {folder / "missing/trace.json", folder / "pipe"}) {
    setenv("SKIPRING_TRACE", bad.c_str(), 1);
    broadcast_once(MPI_COMM_WORLD);
  }
}
