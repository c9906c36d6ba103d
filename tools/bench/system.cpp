// What the benchmark asks of MPI and of the operating system.
#include "bench.hpp"
#include "report.hpp"

#include <mpi.h>
#include <sched.h>
#include <sys/utsname.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <thread>

namespace bench {
namespace {

void wait_politely(MPI_Request& request) {
  using namespace std::chrono_literals;
  const auto start = Clock::now();
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    if (Clock::now() - start < 200us) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(200us);
    }
  }
}

/// What follows the colon on the first line of `path` that starts with `label`.
std::string field_of(const char* path, std::string_view label) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const auto start = line.find_first_not_of(": \t", line.find(':'));
    if (line.starts_with(label) && start != std::string::npos) return line.substr(start);
  }
  return "unknown";
}

/// By the affinity mask. In a job it is collective, because each rank may be bound to one core.
int usable_cores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  int in_job = 0;
  MPI_Initialized(&in_job);
  if (in_job != 0) {
    MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
  }
  return CPU_COUNT(&cores);
}

double status_mib(std::string_view label) {
  return std::stod(field_of("/proc/self/status", label)) / 1024;
}

std::string quoted_for_shell(const std::string& word) {
  std::string result = "'";
  for (const char c : word) result += c == '\'' ? "'\\''" : std::string(1, c);
  return result + "'";
}

std::string mpi_library() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  std::string name;
  for (const char c : std::string_view(text.data())) {
    if (c == '\n' || c == ',') break;
    const bool blank = c == ' ' || c == '\t';
    if (!blank || !name.ends_with(' ')) name += blank ? ' ' : c;
  }
  return name;
}

}  // namespace

void barrier() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  wait_politely(request);
}

double largest(double value) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
  wait_politely(request);
  return value;
}

double time_on_all_ranks(const std::function<void()>& work) {
  barrier();
  const auto start = Clock::now();
  work();
  return largest(seconds_since(start));
}

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

double resident_mib() { return status_mib("VmRSS"); }
double peak_resident_mib() { return status_mib("VmHWM"); }

Command find_launcher() {
  std::error_code unknown;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
  for (const auto& path : {folder / "skipring-launch", folder / "../launch/skipring-launch"}) {
    if (std::filesystem::exists(path, unknown)) return {path};
  }
  return {"skipring-launch"};
}

std::string output_of(const Command& command) {
  std::string line;
  for (const auto& word : command) line += quoted_for_shell(word) + ' ';
  const auto close = [](FILE* stream) { pclose(stream); };
  std::unique_ptr<FILE, decltype(close)> pipe(popen((line + "</dev/null").c_str(), "r"), close);
  if (!pipe) throw std::runtime_error("cannot start " + line);

  std::string output;
  std::array<char, 4096> block{};
  while (const std::size_t bytes = std::fread(block.data(), 1, block.size(), pipe.get())) {
    output.append(block.data(), bytes);
  }
  if (pclose(pipe.release()) != 0) throw std::runtime_error(line + "failed\n" + output);
  return output;
}

std::string describe_machine() {
  utsname system{};
  uname(&system);
  const std::string release = system.release;
#ifdef __clang__
  const std::string compiler = "Clang " + std::to_string(__clang_major__);
#else
  const std::string compiler = "GCC " + std::to_string(__GNUC__);
#endif
#ifdef __OPTIMIZE__
  const std::string build = "optimised";
#else
  const std::string build = "NOT optimised";
#endif
  return std::to_string(usable_cores()) + " cores of " + field_of("/proc/cpuinfo", "model name") +
         "; " + system.sysname + ' ' + release.substr(0, release.find('-')) + "; " + mpi_library() +
         "; " + compiler + ", " + build;
}

}  // namespace bench
