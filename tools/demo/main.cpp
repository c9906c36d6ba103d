#include "display.hpp"
#include "search.hpp"
#include "svg.hpp"
#include "tsplib.hpp"

#include <skipring/skipring.hpp>
#include <skipring/toolkit/pack.hpp>

#include <getopt.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>

namespace tsp {

template <class Archive>
void serialize(Archive& archive, Instance& instance) {
  archive(instance.name, instance.cities, instance.first_label, instance.distances,
          instance.places);
}

}  // namespace tsp

namespace {

constexpr const char* usage = R"(Usage: mpiexec -n RANKS skipring-demo [OPTION...] [FILE]

Finds a shortest round trip through the cities of a TSPLIB file, or of a built-in map, and proves
that there is no shorter one. Ctrl-C stops it with the best tour so far. Started by skipring-launch
instead of mpiexec, it outlasts killed ranks.

  --time-limit SECONDS  stop after that long, with the best tour so far
  --svg PATH            draw the tour
  --save DIR            save the search there every second, and go on from what is there
)";

struct Flags {
  std::optional<std::string> file, svg, save;
  std::optional<double> time_limit;
  bool help = false;
  std::optional<std::string> mistake;
};

Flags parse_flags(int argc, char** argv) {
  const std::array<option, 5> known{{{"help", no_argument, nullptr, 'h'},
                                     {"save", required_argument, nullptr, 'd'},
                                     {"svg", required_argument, nullptr, 's'},
                                     {"time-limit", required_argument, nullptr, 't'},
                                     {}}};
  Flags flags;
  for (int flag = 0; (flag = getopt_long(argc, argv, ":h", known.data(), nullptr)) != -1;) {
    if (flag == 'h') {
      flags.help = true;
    } else if (flag == 's') {
      flags.svg = optarg;
    } else if (flag == 'd') {
      flags.save = optarg;
      if (flags.save->empty()) flags.mistake = "--save needs a directory";
    } else if (flag == 't') {
      char* end = nullptr;
      flags.time_limit = std::strtod(optarg, &end);
      if (end == optarg || *end != '\0' || !(flags.time_limit >= 0)) {
        flags.mistake =
            "--time-limit needs a number of seconds, not \"" + std::string(optarg) + '"';
      }
    } else {
      const bool is_short = flag == '?' && optopt != 0;
      flags.mistake = (is_short ? std::string{'-', static_cast<char>(optopt)} : argv[optind - 1]) +
                      (flag == ':' ? " needs a value" : " is not an option");
    }
  }
  if (optind < argc) flags.file = argv[optind];
  if (optind + 1 < argc) flags.mistake = "give at most one file";
  return flags;
}

std::atomic<bool> interrupted = false;

void complain(const std::string& what) { std::cerr << "skipring-demo: " + what + '\n'; }

bool write_to(const std::string& path, const std::string& text, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  if ((file << text).flush()) return true;
  complain(path + ": cannot write it: " + std::generic_category().message(errno));
  return false;
}

// Only rank 0 needs to see the files. If one is bad, the instance has no cities.
tsp::Instance load(skipring::Service& service, const Flags& flags) {
  tsp::Instance instance;
  if (service.rank() == 0) {
    try {
      instance = flags.file ? tsp::read_tsplib(*flags.file) : tsp::random_instance(100, 2);
      if (flags.svg && !write_to(*flags.svg, "", std::ios::app)) instance = {};
    } catch (const tsp::FileError& error) {
      complain(error.what());
    }
  }
  const skipring::Content first = service.all_gather(skipring::pack(instance)).get().front();
  if (first.origin() != 0) throw std::runtime_error("rank 0 has died before it had read the map");
  return skipring::unpack<tsp::Instance>(first);
}

// skipring-launch also starts jobs on MPIs whose ranks cannot outlive a death.
skipring::Service start_service(const Flags& flags) {
  skipring::Options options{.survive_failures = std::getenv("SKIPRING_LAUNCH_FD") != nullptr,
                            .save_directory = flags.save.value_or("")};
  if (std::getenv("SKIPRING_SAVE_INTERVAL") == nullptr) {
    options.tuning.save_interval = std::chrono::seconds(1);
  }
  try {
    return skipring::Service(MPI_COMM_WORLD, options);
  } catch (const skipring::Error& error) {
    if (error.code() != skipring::Errc::unsupported || !options.survive_failures) throw;
    options.survive_failures = false;
    return skipring::Service(MPI_COMM_WORLD, options);
  }
}

int run(const Flags& flags) {
  skipring::Service service = start_service(flags);
  const tsp::Instance instance = load(service, flags);
  if (instance.cities == 0) return 1;

  std::cout << std::unitbuf;  // under mpiexec this is a pipe, which would hold the progress back
  if (service.rank() == 0) {
    std::cout << instance.name << ": " << instance.cities << " cities on " << service.size()
              << (service.size() == 1 ? " rank\n" : " ranks\n");
  }
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const auto start =
      service.all_gather(skipring::Payload::of(now)).get().front().as<std::uint64_t>();
  tsp::Display display;
  const auto reason_to_stop = [&]() -> std::optional<std::string> {
    if (interrupted) return "an interrupt";
    if (flags.time_limit && display.seconds() >= flags.time_limit) return "the time limit";
    return std::nullopt;
  };
  const tsp::Solution solution =
      tsp::solve(service, instance,
                 {.reason_to_stop = reason_to_stop,
                  .on_progress = [&](const tsp::Progress& progress) { display.update(progress); },
                  .start = start});

  service.shutdown();  // now the view is final, so exactly one rank is the first
  if (service.rank() != service.view().members.front()) return 0;
  display.finish(instance, solution, service.size());
  return !flags.svg || write_to(*flags.svg, to_svg(instance, solution.best), std::ios::out) ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = true; });
  const skipring::Environment mpi(argc, argv);
  const Flags flags = parse_flags(argc, argv);
  if (flags.help || flags.mistake) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 && !flags.help) complain(*flags.mistake);
    if (rank == 0) (flags.help ? std::cout : std::cerr) << usage;
    return flags.help ? 0 : 2;
  }
  try {
    return run(flags);
  } catch (const std::exception& error) {
    complain(error.what());
    return 1;
  }
}
