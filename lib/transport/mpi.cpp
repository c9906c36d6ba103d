#include "transport/mpi.hpp"

#include "transport/process_manager.hpp"
#include "transport/survival/launcher.hpp"
#include "transport/survival/ulfm.hpp"

#include <skipring/embedding.hpp>
#include <skipring/error.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <thread>

namespace skipring::transport {
namespace {

class Group {
 public:
  explicit Group(MPI_Comm comm) { check(MPI_Comm_group(comm, &group_), "MPI_Comm_group"); }
  Group(const Group& whole, const std::vector<int>& ranks) {
    check(MPI_Group_incl(whole.get(), static_cast<int>(ranks.size()), ranks.data(), &group_),
          "MPI_Group_incl");
  }
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group() { MPI_Group_free(&group_); }

  MPI_Group get() const { return group_; }

 private:
  MPI_Group group_ = MPI_GROUP_NULL;
};

int make_keyval() {
  int keyval = MPI_KEYVAL_INVALID;
  check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr),
        "MPI_Comm_create_keyval");
  return keyval;
}

bool mpi_is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

// What lets an MPI give the level that it was asked for, where a setting can hold it back.
std::optional<std::string> setting_for_threads(const MpiLibrary& mpi) {
  if (mpi.vendor == MpiLibrary::Vendor::cray) return "MPICH_MAX_THREAD_SAFETY=multiple";
  if (mpi.vendor == MpiLibrary::Vendor::open_mpi &&
      std::getenv("OMPI_MPI_THREAD_LEVEL") != nullptr) {
    return "OMPI_MPI_THREAD_LEVEL=3";  // it overrides what MPI_Init_thread is asked for
  }
  if (mpi.vendor != MpiLibrary::Vendor::mvapich || mpi.version.first > 3) return std::nullopt;
  return mpi.version.first < 3 ? "MV2_ENABLE_AFFINITY=0" : "MVP_ENABLE_AFFINITY=0";
}

constexpr const char* ask_for_threads =
    "construct a skipring::Environment first, or call MPI_Init_thread with MPI_THREAD_MULTIPLE";

// `asked`: it is known that MPI was asked for the highest level.
void require_thread_level(bool asked) {
  int level = 0;
  check(MPI_Query_thread(&level), "MPI_Query_thread");
  if (level >= MPI_THREAD_MULTIPLE) return;
  const char* name = level == MPI_THREAD_SERIALIZED ? "MPI_THREAD_SERIALIZED"
                     : level == MPI_THREAD_FUNNELED ? "MPI_THREAD_FUNNELED"
                                                    : "MPI_THREAD_SINGLE";
  const MpiLibrary mpi = mpi_library();
  const auto setting = setting_for_threads(mpi);
  const std::string remedy = setting ? "export " + *setting + " before starting the job"
                                     : "use a build of MPI that supports threads";
  throw Error(
      Errc::thread_level,
      asked ? mpi.name + " was asked for MPI_THREAD_MULTIPLE, but gave " + name + ": " + remedy
            : mpi.name + " runs at " + name + ", below MPI_THREAD_MULTIPLE: " + ask_for_threads +
                  "; if the program does, " + remedy);
}

}  // namespace

std::string error_text(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return {text.data(), static_cast<std::size_t>(length)};
}

void check(int code, const char* what) {
  if (code != MPI_SUCCESS) {
    throw Error(Errc::mpi_failure, std::string(what) + " failed: " + error_text(code));
  }
}

void wait_asleep(MPI_Request& request, const char* what,
                 const std::function<void()>& before_sleep) {
  constexpr int tests_before_sleeping = 200;
  constexpr std::chrono::microseconds longest_sleep(500);
  for (int tests = 0;; tests = std::min(tests + 1, 1000)) {
    int done = 0;
    check(MPI_Test(&request, &done, MPI_STATUS_IGNORE), what);
    if (done != 0) return;
    if (tests < tests_before_sleeping) continue;
    if (before_sleep) before_sleep();
    embedding::WaitCheck::run_if_due();
    std::this_thread::sleep_for(std::min(
        std::chrono::microseconds(10 * (tests - tests_before_sleeping + 1)), longest_sleep));
  }
}

std::optional<int> await_message(MPI_Comm comm, int source, int tag,
                                 const std::function<bool()>& gives_up) {
  constexpr std::chrono::microseconds probe_interval(500);
  while (true) {
    int found = 0;
    MPI_Status status;
    const int code = MPI_Iprobe(source, tag, comm, &found, &status);
    if (!ulfm::is_death(code)) check(code, "MPI_Iprobe");
    if (found != 0) {
      int size = 0;
      MPI_Get_count(&status, MPI_BYTE, &size);
      return size;
    }
    embedding::WaitCheck::run_if_due();
    if (gives_up()) return std::nullopt;
    std::this_thread::sleep_for(probe_interval);
  }
}

MpiLibrary mpi_library() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  MpiLibrary mpi = MpiLibrary::parse(text.c_str());
  mpi.has_ulfm = mpi.vendor == MpiLibrary::Vendor::open_mpi && ulfm::is_built_in();
  return mpi;
}

bool mpi_is_running() {
  int initialized = 0;
  MPI_Initialized(&initialized);
  return initialized != 0 && !mpi_is_finalized();
}

void require_threaded_mpi() {
  if (mpi_is_finalized()) throw Error(Errc::closed, "MPI is finalized, and cannot start again");
  if (!mpi_is_running()) {
    throw Error(Errc::thread_level, std::string("MPI is not initialised: ") + ask_for_threads);
  }
  require_thread_level(false);
}

bool start_mpi(int* argc, char*** argv) {
  if (mpi_is_running() || mpi_is_finalized()) {
    require_threaded_mpi();
    return false;
  }
  int level = 0;
  check(MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &level), "MPI_Init_thread");
  require_thread_level(true);
  return true;
}

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void abort_job(int status) {
  await_output_read();
  if (mpi_is_running()) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

Communicator::Communicator(MPI_Comm comm) : comm_(comm) {
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  // Tools on the profiling interface tell the library's traffic by this name.
  MPI_Comm_set_name(comm_, "skipring");
}

Communicator::~Communicator() {
  if (comm_ != MPI_COMM_NULL && mpi_is_running()) MPI_Comm_free(&comm_);
}

Communicator Communicator::duplicate(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) {
    throw Error(Errc::invalid_argument,
                "the communicator is MPI_COMM_NULL: construct the service only on its ranks");
  }
  int is_inter = 0;
  check(MPI_Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
  if (is_inter != 0) {
    throw Error(
        Errc::invalid_argument,
        "the communicator is an inter-communicator: pass the result of MPI_Intercomm_merge");
  }

  const ErrorsReturned errors_returned(comm);
  const char* what =
      "duplicating the communicator (MPI has a limited number of communicators, and each service "
      "takes one: shut down or free those no longer needed)";
  // When MPICH runs out of communicators in MPI_Comm_idup, it fails inside its progress engine,
  // which other services are calling. The blocking call spins, so the ranks first gather asleep.
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Ibarrier(comm, &request), "MPI_Ibarrier");
  wait_asleep(request, "MPI_Ibarrier");
  MPI_Comm copy = MPI_COMM_NULL;
  check(MPI_Comm_dup(comm, &copy), what);
  return Communicator(copy);
}

int Communicator::rank() const {
  int rank = 0;
  check(MPI_Comm_rank(comm_, &rank), "MPI_Comm_rank");
  return rank;
}

int Communicator::size() const {
  int size = 0;
  check(MPI_Comm_size(comm_, &size), "MPI_Comm_size");
  return size;
}

void Communicator::gather_bytes(const void* value, void* values, int size,
                                const std::function<void()>& before_sleep) const {
  MPI_Request request = MPI_REQUEST_NULL;
  check(MPI_Iallgather(value, size, MPI_BYTE, values, size, MPI_BYTE, comm_, &request),
        "MPI_Iallgather");
  wait_asleep(request, "MPI_Iallgather", before_sleep);
}

int Communicator::find_node(MPI_Comm original, const std::function<void()>& before_sleep) const {
  static const int keyval = make_keyval();
  void* remembered = nullptr;
  int found = 0;
  check(MPI_Comm_get_attr(original, keyval, &remembered, &found), "MPI_Comm_get_attr");
  if (found != 0) return static_cast<int>(reinterpret_cast<std::intptr_t>(remembered));

  if (const auto name = node_hidden_from_mpi()) {
    const std::vector<std::size_t> names = allgather(std::hash<std::string>()(*name), before_sleep);
    return static_cast<int>(std::ranges::find(names, names[rank()]) - names.begin());
  }
  MPI_Comm shared = MPI_COMM_NULL;
  check(MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &shared),
        "finding the ranks of this node, which takes one more of MPI's limited communicators,");
  const Communicator node(shared);
  const int first = 0;
  int lowest = 0;
  check(MPI_Group_translate_ranks(Group(shared).get(), 1, &first, Group(comm_).get(), &lowest),
        "MPI_Group_translate_ranks");
  check(MPI_Comm_set_attr(original, keyval, reinterpret_cast<void*>(std::intptr_t{lowest})),
        "MPI_Comm_set_attr");
  return lowest;
}

MPI_Comm Communicator::subset(const std::vector<int>& ranks, int tag) const {
  MPI_Comm made = MPI_COMM_NULL;
  check(ulfm::create_group(comm_, Group(Group(comm_), ranks).get(), tag, &made),
        "MPI_Comm_create_group");
  MPI_Comm_set_errhandler(made, MPI_ERRORS_ARE_FATAL);
  return made;
}

}  // namespace skipring::transport
