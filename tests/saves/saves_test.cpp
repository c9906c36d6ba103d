// D1 to D3. Services on some of the ranks, one after another, stand for the starts of a job.
#include "program.hpp"
#include "runtime/helpers.hpp"

#include <doctest/doctest.h>
#include <sys/resource.h>

#include <fstream>

namespace test::saves {
namespace {

using namespace std::chrono_literals;
using namespace skipring;
namespace fs = std::filesystem;

/// Collective, like all its functions that are not const.
class Directory {
 public:
  Directory() {
    std::string name = fs::temp_directory_path() / "skipring-saves-XXXXXX";
    if (rank() == 0) REQUIRE(mkdtemp(name.data()) != nullptr);
    path = fs::path(allgather(name).front()) / "saves";
  }
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;
  ~Directory() {
    change([this] { remove_all(path.parent_path()); });
  }

  Options options() {
    return {.tuning = {.save_interval = interval},
            .on_log = [this](LogLevel, std::string_view line) { log.add(std::string(line)); },
            .save_directory = path};
  }
  /// One start, on the first `ranks` ranks.
  void start(int ranks, const std::function<void(Service&)>& program) {
    MPI_Comm comm = MPI_COMM_NULL;
    barrier();
    if (ranks < size())
      MPI_Comm_split(MPI_COMM_WORLD, rank() < ranks ? 0 : MPI_UNDEFINED, 0, &comm);
    if (rank() < ranks) {
      Service service(ranks < size() ? comm : MPI_COMM_WORLD, options());
      program(service);
    }
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
    barrier();
  }
  static void change(const std::function<void()>& action) {
    barrier();
    if (rank() == 0) action();
    barrier();
  }
  void copy_sample() {
    change([this] {
      remove_all(path);
      copy(SAMPLE_DIRECTORY, path, fs::copy_options::recursive);
    });
  }
  bool has_logged(const std::vector<std::string>& parts) {
    return allreduce(log.has_line(parts) ? 1 : 0) > 0;
  }
  /// On this rank. The stall report about a slow disk is none.
  bool has_complaints() const {
    return log.has_line({"passed over"}) || log.has_line({"saving in"});
  }
  /// The oldest first.
  std::vector<fs::path> folders() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::directory_iterator(path)) {
      if (entry.is_directory()) found.push_back(entry);
    }
    std::ranges::sort(found);
    return found;
  }

  fs::path path;
  std::chrono::nanoseconds interval = 1h;
  Journal log;
};

void overwrite(const fs::path& file, std::streamoff at, std::string_view bytes) {
  std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
  REQUIRE((stream.seekp(at) << bytes).flush().good());
}

Program stopped_in(std::uint64_t round, bool has_locals = false) {
  return {.has_locals = has_locals,
          .in_job = [round, jobs = 0](std::uint64_t current, Stop& stop) mutable {
            if (current == round && ++jobs == 20) stop.request();
          }};
}

/// After stopped_in(1, true), on 2 ranks.
void finish_from_round_1(Directory& directory) {
  std::int64_t jobs = 0;
  directory.start(2, [&](Service& service) {
    const Program::Outcome outcome = Program{.has_locals = true}.run(service);
    CHECK(outcome.is_exact);
    CHECK(outcome.first_round == 1);
    jobs = static_cast<std::int64_t>(service.stats().jobs_run);
  });
  CHECK(allreduce(jobs) <= 380);
}

/// One start that makes the next checkpoint, whose parts hold its version. Returns what it loaded.
std::uint64_t count_on(Service& service) {
  Collectives collectives(service);
  const Checkpoint saved = collectives.load_checkpoint();
  if (saved.version > 0) {
    CHECK(is_pattern(saved.global, 3000, saved.version));
    CHECK(is_pattern(saved.local, 100 + service.rank(), saved.version));
  }
  collectives.checkpoint(pattern(3000, saved.version + 1),
                         pattern(100 + service.rank(), saved.version + 1));
  CHECK(collectives.version() == saved.version + 1);
  return saved.version;
}

void expect_version(Directory& directory, std::uint64_t version) {
  directory.start(size(), [=](Service& service) { CHECK(count_on(service) == version); });
}

TEST_CASE("D1, D3: a stopped search goes on, on any number of ranks, and runs no job twice") {
  Directory directory;
  std::int64_t jobs = 0;
  const auto start = [&](int ranks, const Program& program, std::uint64_t from, bool stops) {
    directory.start(ranks, [&](Service& service) {
      const Program::Outcome outcome = program.run(service);
      CHECK(outcome.first_round == from);
      CHECK((stops ? outcome.was_stopped : outcome.is_exact));
      jobs += static_cast<std::int64_t>(service.stats().jobs_run);
    });
  };
  start(size(), stopped_in(0), 0, true);
  start(1, stopped_in(1), 0, true);
  start(2, stopped_in(2), 1, true);
  start(size(), {}, 2, false);
  start(2, {}, 3, false);
  CHECK(allreduce(jobs) == 600);
  CHECK(directory.folders().size() <= 3);
  CHECK_FALSE(directory.has_complaints());
}

using CountingPool = WorkPool<long, long>;

void halve(long jobs, CountingPool::Context& pool) {
  pool.add(1);
  if (jobs > 1) pool.spawn(jobs / 2);
  if (jobs > 2) pool.spawn((jobs - 1) / 2);
}

TEST_CASE("D1: no pool's run is saved once it may rest on the total of a stopped one") {
  Directory directory;
  for (const bool stops : {true, false}) {
    directory.start(2, [stops](Service& service) {
      Stop stop(service, "enough");
      if (stops) stop.request();
      const long total = CountingPool(service, "first", halve, {.stop = &stop}).run({500});
      CHECK((total == 500) != stops);
      CHECK(CountingPool(service, "second", halve).run({total + 1}) == total + 1);
    });
  }
}

TEST_CASE("D1: runs that have ended are saved at once, and return their totals without a job") {
  Directory directory;
  directory.start(size(), [](Service& service) {
    CountingPool pool(service, "count", halve);
    CHECK(pool.run({500}) == 500);
    wait_until([&] { return service.stats().saves_made > 0; });
    CHECK(pool.run({70, 7}) == 77);
  });
  directory.start(2, [](Service& service) {
    CountingPool pool(service, "count", halve, {.threads = 2});
    CHECK(pool.run({500}) == 500);
    CHECK(pool.run({70, 7}) == 77);
    CHECK(service.stats().jobs_run == 0);
    CHECK(pool.run({9}) == 9);
  });
}

TEST_CASE("D1: saves go on during a long job, and hold that job, not its children") {
  Directory directory;
  directory.interval = 1ms;
  for (const bool fails : {true, false}) {
    directory.start(2, [fails](Service& service) {
      CountingPool pool(service, "count", [&](long jobs, CountingPool::Context& context) {
        halve(jobs, context);
        if (!fails || jobs != 50) return;
        const std::uint64_t before = service.stats().saves_made;
        wait_until([&] { return service.stats().saves_made > before + 20; });
        throw std::runtime_error("a bug");
      });
      if (fails) CHECK_FAILS(aborted, pool.run({100}));
      if (!fails) CHECK(pool.run({100}) == 100);
    });
  }
}

TEST_CASE("D1: a Best has its entry from the start, though the job between had no use for it") {
  Directory directory;
  directory.start(size(), [](Service& service) {
    Best<double>(service, "height", Goal::maximize).offer(service.rank() + 0.5, "witness");
    Stop(service, "enough").request();
  });
  expect_version(directory, 0);
  directory.start(2, [](Service& service) {
    const Best<double> best(service, "height", Goal::maximize);
    CHECK(best.bound() == last_rank() + 0.5);
    CHECK(best.current().value().witness.text() == "witness");
    CHECK(best.current().value().origin == last_rank());
    CHECK_FALSE(Stop(service, "enough").requested());
  });
}

TEST_CASE("D1: what a job does not come to stays saved") {
  Directory directory;
  directory.start(2, [](Service& service) { stopped_in(1, true).run(service); });
  for (int start = 0; start < 3; ++start) {
    directory.start(size(), [=](Service& service) { Best<int>(service, "other").offer(-start); });
  }
  finish_from_round_1(directory);
}

TEST_CASE("D1: the last lazy checkpoint is saved, though its model is gone by the shutdown") {
  Directory directory;
  directory.start(size(), [](Service& service) {
    Collectives collectives(service);
    for (std::size_t model = 1; model <= 5; ++model) {
      collectives.lazy_checkpoint([model] { return pattern(50, model); });
    }
  });
  directory.start(2, [](Service& service) {
    const Checkpoint saved = Collectives(service).load_checkpoint();
    CHECK(saved.version == 5);
    CHECK(is_pattern(saved.global, 50, 5));
  });
}

TEST_CASE("D1: a job with nothing new writes nothing") {
  Directory directory;
  directory.interval = 1ms;
  expect_version(directory, 0);
  directory.start(size(), [](Service& service) {
    Collectives(service).load_checkpoint();
    let_traffic_pass(service);
    service.shutdown();
    CHECK(service.stats().save_bytes_written == 0);
  });
}

TEST_CASE("D2: a save with any file damaged, cut, lengthened, swapped or deleted is passed over") {
  const std::vector<std::function<void(const fs::path&, const fs::path&)>> harms{
      [](auto& file, auto&) { overwrite(file, 8, "\2"); },
      [](auto& file, auto&) { overwrite(file, 40, "harm"); },
      [](auto& file, auto&) { resize_file(file, file_size(file) - 1); },
      [](auto& file, auto&) { resize_file(file, 0); },
      [](auto& file, auto&) { resize_file(file, file_size(file) + 1); },
      [](auto& file, auto& older) { copy(older, file, fs::copy_options::overwrite_existing); },
      [](auto& file, auto&) { remove(file); }};
  Directory directory;
  expect_version(directory, 0);
  expect_version(directory, 1);
  for (const char* name : {"manifest", "global", "local-1"}) {
    for (const auto& harm : harms) {
      const std::vector<fs::path> folders = directory.folders();
      REQUIRE(folders.size() == 2);
      Directory::change([&] { harm(folders[1] / name, folders[0] / name); });
      expect_version(directory, 1);
      CHECK(directory.has_logged({"passed over", folders[1].filename()}));
    }
  }
}

TEST_CASE("D2: if no save is sound, that is an error, and they are left as they are") {
  Directory directory;
  directory.start(size(), [](Service& service) { stopped_in(0).run(service); });
  const std::vector<fs::path> folders = directory.folders();
  Directory::change([&] {
    for (const fs::path& folder : folders) {
      for (const auto& file : fs::directory_iterator(folder)) {
        if (file.path().string().ends_with("-1")) overwrite(file, 32, "harm");
      }
    }
  });
  CHECK_FAILS_SAYING(invalid_argument, "every save in \"" + directory.path.string(),
                     Service(MPI_COMM_WORLD, directory.options()));
  CHECK(directory.has_logged({"/jobs-", "checksum is wrong"}));
  CHECK(bool(directory.folders() == folders));
}

TEST_CASE("D2: a save that was never completed is no save, and other files are left alone") {
  Directory directory;
  expect_version(directory, 0);
  Directory::change([&] {
    const fs::path folder = directory.folders().front();
    rename(folder, folder.string() + ".partial");
    create_directory(directory.path / "save-1-2-3");
  });
  expect_version(directory, 0);
  CHECK(directory.folders().size() == 2);
  CHECK(exists(directory.path / "save-1-2-3"));
}

TEST_CASE("D2: a full disk is a warning, leaves the last save, and is tried again") {
  Directory directory;
  directory.interval = 1ms;
  expect_version(directory, 0);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{64, usual.rlim_max};
  for (const bool is_cleared : {false, true}) {
    std::uint64_t made = 0;
    directory.start(size(), [&](Service& service) {
      if (rank() == last_rank()) setrlimit(RLIMIT_FSIZE, &full);
      CHECK(count_on(service) == 1);
      wait_until([&] { return service.stats().saves_failed > 1; });
      CHECK(service.stats().saves_made == 0);
      service.quiesce().get();
      if (is_cleared) setrlimit(RLIMIT_FSIZE, &usual);
      service.shutdown();
      made = service.stats().saves_made;
    });
    setrlimit(RLIMIT_FSIZE, &usual);
    CHECK((made > 0) == is_cleared);
    // One that is under way may succeed too, before the one at shutdown.
    CHECK(directory.folders().size() == 1 + std::min<std::uint64_t>(made, 2));
  }
  CHECK(directory.has_logged({"a save has failed", "on rank " + std::to_string(last_rank())}));
  expect_version(directory, 2);
}

TEST_CASE("D2: a save of version 1 is read, and one of a later version is refused") {
  Directory directory;
  directory.copy_sample();
  finish_from_round_1(directory);
  CHECK_FALSE(directory.has_complaints());

  directory.copy_sample();
  Directory::change([&] {
    // The head of an empty file of version 2.
    overwrite(directory.folders().back() / "manifest", 0,
              {"SKRSAVE\n\2\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xe1\x38\x11\x8d", 32});
  });
  CHECK_FAILS_SAYING(unsupported, "has format version 2",
                     Service(MPI_COMM_WORLD, directory.options()));
}

TEST_CASE("D3: other roots, types or numbers of local parts are a mismatch, and spoil nothing") {
  Directory directory;
  directory.start(2, [](Service& service) { stopped_in(1, true).run(service); });
  const std::vector<fs::path> folders = directory.folders();
  const std::string named = "the save in \"" + directory.path.string() + "\" has ";
  directory.start(size(), [&](Service& service) {
    CHECK_FAILS_SAYING(mismatch, named + "a checkpoint with the local parts of 2 ranks",
                       Collectives(service).load_checkpoint());
  });
  directory.start(2, [&](Service& service) {
    CHECK_FAILS_SAYING(mismatch, named + "the WorkPool \"search\" with other roots in its run 2",
                       Program{.numbers = 201, .has_locals = true}.run(service));
  });
  directory.start(2, [&](Service& service) {
    CHECK_FAILS_SAYING(mismatch, named + "the WorkPool \"search\" with the types",
                       CountingPool(service, "search", halve).run({1}));
    Best<std::uint64_t>(service, "lowest").offer(0);
  });
  directory.start(2, [&](Service& service) {
    CHECK_FAILS_SAYING(mismatch, named + "the Best \"lowest\" as (uint64, minimize)",
                       Best<std::uint64_t>(service, "lowest", Goal::maximize));
  });
  CHECK(bool(directory.folders() == folders));
}

TEST_CASE("D3: roots that differ only in their padding are the same") {
  struct Padded {
    char kind;
    double size;
  };
  const auto packed = [](int garbage) {
    std::vector<Padded> values(1);
    std::memset(values.data(), garbage, sizeof(Padded));
    values[0].kind = 'k';
    values[0].size = 1.5;
    std::vector<std::byte> bytes;
    detail::PackCodec::pack_comparably(bytes, values);
    detail::PackCodec::pack_comparably(bytes, values[0]);
    return bytes;
  };
  CHECK(bool(packed(0x11) == packed(0x22)));
}

TEST_CASE("D3: a second job on a directory is refused, until the first has shut down") {
  Directory directory;
  Service first(MPI_COMM_WORLD, directory.options());
  CHECK_FAILS_SAYING(invalid_argument, directory.path.string() + "\" is in use by another job",
                     Service(MPI_COMM_WORLD, directory.options()));
  count_on(first);
  first.shutdown();
  expect_version(directory, 1);
}

TEST_CASE("a directory that cannot work is refused on all ranks") {
  Directory directory;
  CHECK_FAILS_SAYING(invalid_argument, "\"/dev/null/saves\" cannot be",
                     Service(MPI_COMM_WORLD, {.save_directory = "/dev/null/saves"}));
  CHECK_FAILS_SAYING(
      mismatch, "differs between rank 0 and rank 1",
      Service(MPI_COMM_WORLD, {.save_directory = directory.path / std::to_string(rank())}));
  CHECK_FAILS_SAYING(
      mismatch, "Options::save_directory",
      Service(MPI_COMM_WORLD, {.save_directory = rank() == 0 ? directory.path : ""}));
}

}  // namespace
}  // namespace test::saves
