// How the library takes to the MPI and the launcher that a job is started with. MPIs that cannot be
// installed are played by changing what the real one says.
#include "support/scenario.hpp"
#include "transport/process_manager.hpp"

#include <skipring/skipring.hpp>

#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

std::string played_library;
std::optional<int> played_level;

template <class Action>
std::string error_from(skipring::Errc code, Action action) {
  try {
    action();
  } catch (const skipring::Error& error) {
    EXPECT(error.code() == code);
    return error.what();
  }
  return {};
}

bool says(const std::string& text, const char* words) {
  return text.find(words) != std::string::npos;
}

std::string printed_by(const char* program) {
  FILE* output = popen(('"' + std::string(program) + '"').c_str(), "r");
  std::string text(1000, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), output));
  pclose(output);
  return text;
}

}  // namespace

int MPI_Get_library_version(char* text, int* length) {
  if (played_library.empty()) return PMPI_Get_library_version(text, length);
  *length = std::snprintf(text, MPI_MAX_LIBRARY_VERSION_STRING, "%s", played_library.c_str());
  return MPI_SUCCESS;
}

int MPI_Query_thread(int* level) {
  const int code = PMPI_Query_thread(level);
  *level = played_level.value_or(*level);
  return code;
}

SCENARIO(thread_level) {
  constexpr auto code = skipring::Errc::thread_level;
  played_level = MPI_THREAD_SERIALIZED;
  played_library = "MPI VERSION    : CRAY MPICH version 7.7.14 (ANL base 3.2)\n";
  const std::string held_back = error_from(code, [] { const skipring::Environment mpi; });
  test::require_world_size();
  test::say(held_back);
  EXPECT(says(held_back, "gave MPI_THREAD_SERIALIZED: export MPICH_MAX_THREAD_SAFETY=multiple"));
  EXPECT(!says(held_back, "Environment"));

  for (const auto& [library, advice] : {
           std::pair{"MVAPICH2 Version      :\t2.3.7\n", "export MV2_ENABLE_AFFINITY=0"},
           std::pair{"MVAPICH Version:\t3.0\n", "export MVP_ENABLE_AFFINITY=0"},
           std::pair{"MVAPICH Version:\t4.1\n", "a build of MPI that supports threads"},
           std::pair{"MPICH Version:\t4.0.2\n", "a build of MPI that supports threads"},
       }) {
    played_library = library;
    const std::string text = error_from(code, [] { const skipring::Service one(MPI_COMM_WORLD); });
    test::say(text);
    EXPECT(says(text, advice) && says(text, "MPI_Init_thread"));
  }
  MPI_Finalize();
}

// Arguments: MPICH's --with-pmi, and whether the library should then speak. It is shown a socket
// as srun would leave it on two nodes; MPI itself keeps the real one.
SCENARIO(pmi) {
  MPI_Init(nullptr, nullptr);
  test::require_world_size();
  played_library = "MPICH Version:\t4.0.2\nMPICH Device:\tch4:ucx\nMPICH configure:\t--with-pmi=";
  played_library += argv[2];
  int ends[2];
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && shutdown(ends[1], SHUT_WR) == 0);
  setenv("PMI_FD", std::to_string(ends[0]).c_str(), 1);
  setenv("SLURM_STEP_NUM_NODES", "2", 1);
  unsetenv("MPI_LOCALNRANKS");
  skipring::transport::finalize_mpi();

  char heard[64] = {};
  recv(ends[1], heard, sizeof heard - 1, MSG_DONTWAIT);
  EXPECT(std::string(heard) == (std::string(argv[3]) == "yes" ? "cmd=barrier_in\n" : ""));
}

SCENARIO(two_services_of_one) {
  const skipring::Environment mpi;
  test::require_world_size();
  for (int made = 0; made < 2; ++made) const skipring::Service service(MPI_COMM_SELF);
  // The first service has taken the warning, if there was one.
  EXPECT(!skipring::transport::take_launch_warning());
  test::say("world of " + std::to_string(test::size()));
}

// An argument names a program that prints what MPI is to say about itself.
SCENARIO(ask_to_survive) {
  if (argc > 2) played_library = printed_by(argv[2]);
  const skipring::Environment mpi;
  test::require_world_size();
  const std::string refusal = error_from(skipring::Errc::unsupported, [] {
    const skipring::Service service(MPI_COMM_WORLD, {.survive_failures = true});
  });
  test::say(refusal.empty() ? "granted" : "unsupported: " + refusal);
}
