// A solver that checkpoints on a signal, with its halo messages in flight, and restarts exactly.
//
//   mpiexec -n 4 halo-exchange FOLDER STEPS
//
// A wave runs around a ring that the ranks share. Each step ends by sending the edge cells, which
// the neighbours receive in the next: between two steps there are always messages on the wire.
// SIGUSR1 to any one process makes all write a checkpoint to FOLDER and stop. The same command then
// carries on from it, and at STEPS writes FOLDER/result.rank-N.

#include <skipring/bookmark.hpp>
#include <skipring/skipring.hpp>

#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>

namespace {

namespace fs = std::filesystem;

constexpr int cells = 4096;  // per rank
constexpr int leftward = 1;  // the two tags
constexpr int rightward = 2;
constexpr std::int64_t format_version = 1;

/// Cells 1 to `cells` are this rank's; the two ends copy the neighbours' edges.
using Field = std::array<double, cells + 2>;

/// A checkpoint file is this, followed by what bookmark::save() gave.
struct State {
  std::int64_t version = format_version;
  std::int64_t step = 0;
  Field now{};
  Field before{};
};

class Solver {
 public:
  Solver(int rank, int size) : left_((rank + size - 1) % size), right_((rank + 1) % size) {}

  void send_edges(const State& state) {
    edges_ = {state.now[1], state.now[cells]};
    MPI_Isend(&edges_[0], 1, MPI_DOUBLE, left_, leftward, MPI_COMM_WORLD, &requests_[0]);
    MPI_Isend(&edges_[1], 1, MPI_DOUBLE, right_, rightward, MPI_COMM_WORLD, &requests_[1]);
  }

  void receive_halos(State& state) {
    MPI_Irecv(&state.now.front(), 1, MPI_DOUBLE, left_, rightward, MPI_COMM_WORLD, &requests_[2]);
    MPI_Irecv(&state.now.back(), 1, MPI_DOUBLE, right_, leftward, MPI_COMM_WORLD, &requests_[3]);
    complete_requests();
  }

  void step(State& state) {
    receive_halos(state);
    const Field& now = state.now;
    for (int i = 1; i <= cells; ++i) {
      state.before[i] =
          2 * now[i] - state.before[i] + 0.81 * (now[i - 1] - 2 * now[i] + now[i + 1]);
    }
    std::swap(state.now, state.before);
    ++state.step;
    send_edges(state);
  }

  /// MPI_Waitall, but it lets a neighbour have the core if there are too few.
  void complete_requests() {
    for (int done = 0; done == 0; std::this_thread::yield()) {
      MPI_Testall(4, requests_.data(), &done, MPI_STATUSES_IGNORE);
    }
  }

 private:
  int left_;
  int right_;
  std::array<double, 2> edges_{};
  std::array<MPI_Request, 4> requests_{MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL,
                                       MPI_REQUEST_NULL};
};

State initial_state(int rank) {
  State state;
  for (int i = 1; i <= cells; ++i) state.now[i] = (rank * cells + i) % 97 / 97.0;
  state.before = state.now;
  return state;
}

void say(const std::string& line) { std::cout << line + '\n' << std::flush; }

/// The file appears whole or not at all.
void write_file(const fs::path& path, std::initializer_list<std::span<const std::byte>> parts) {
  const fs::path draft = path.string() + ".draft";
  std::ofstream file(draft, std::ios::binary);
  for (const auto part : parts) {
    file.write(reinterpret_cast<const char*>(part.data()), std::ssize(part));
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + draft.string());
  fs::rename(draft, path);
}

fs::path checkpoint_path(const fs::path& folder, std::int64_t step, int rank) {
  return folder / ("step-" + std::to_string(step) + ".rank-" + std::to_string(rank));
}

void write_checkpoint(skipring::Service& service, const fs::path& folder, const State& state) {
  const auto held = skipring::bookmark::drain(service);
  write_file(checkpoint_path(folder, state.step, service.rank()),
             {std::as_bytes(std::span(&state, 1)), skipring::bookmark::save()});
  say("rank " + std::to_string(service.rank()) + " saved step " + std::to_string(state.step) +
      " with " + std::to_string(held.messages) + " messages in flight");

  // The checkpoint counts only once every rank has written its part.
  service.quiesce().get();
  const std::string step = std::to_string(state.step) + '\n';
  if (service.rank() == 0) write_file(folder / "latest", {std::as_bytes(std::span(step))});
}

State read_checkpoint(const fs::path& folder, int rank) {
  std::int64_t step = -1;
  std::ifstream(folder / "latest") >> step;
  const fs::path path = checkpoint_path(folder, step, rank);
  std::ifstream file(path, std::ios::binary);
  State state;
  file.read(reinterpret_cast<char*>(&state), sizeof state);
  if (!file || state.version != format_version || state.step != step) {
    throw std::runtime_error(path.string() + " is missing or is no checkpoint of this program");
  }
  const std::vector<char> messages(std::istreambuf_iterator<char>(file), {});
  skipring::bookmark::restore(std::as_bytes(std::span(messages)));
  return state;
}

std::atomic<skipring::StepAgreement*> agreement_for_signal = nullptr;

/// While one lives, SIGUSR1 asks for a checkpoint.
class SignalLink {
 public:
  explicit SignalLink(skipring::StepAgreement& agreement) {
    agreement_for_signal = &agreement;
    std::signal(SIGUSR1, [](int) {
      if (auto* target = agreement_for_signal.load()) target->request();
    });
  }
  SignalLink(const SignalLink&) = delete;
  SignalLink& operator=(const SignalLink&) = delete;
  ~SignalLink() { agreement_for_signal = nullptr; }
};

void solve(skipring::Service& service, const fs::path& folder, std::int64_t steps) {
  skipring::StepAgreement checkpoint(service);
  const SignalLink link(checkpoint);
  const int rank = service.rank();
  Solver solver(rank, service.size());

  // A restarted job does not send its edges: they are among the neighbours' saved messages.
  const bool restarted = fs::exists(folder / "latest");
  State state = restarted ? read_checkpoint(folder, rank) : initial_state(rank);
  if (state.step > steps) {
    throw std::runtime_error("the checkpoint is at step " + std::to_string(state.step) +
                             ", which is beyond STEPS");
  }
  if (!restarted) solver.send_edges(state);
  say("rank " + std::to_string(rank) + " is process " + std::to_string(getpid()) +
      " and starts at step " + std::to_string(state.step));

  while (state.step < steps) {
    solver.step(state);
    if (checkpoint.reached(state.step)) {
      write_checkpoint(service, folder, state);
      return solver.complete_requests();
    }
  }
  solver.receive_halos(state);
  write_file(folder / ("result.rank-" + std::to_string(rank)),
             {std::as_bytes(std::span(state.now))});
  say("rank " + std::to_string(rank) + " finished at step " + std::to_string(state.step));
}

/// -1 unless all of `text` is a number.
std::int64_t to_number(std::string_view text) {
  std::int64_t number = -1;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? number : -1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 || !fs::is_directory(argv[1]) || to_number(argv[2]) < 0) {
    std::cerr << "usage: halo-exchange FOLDER STEPS, where FOLDER exists and STEPS is 0 or more\n";
    return 2;
  }
  const skipring::Environment mpi(argc, argv);
  skipring::Service service(MPI_COMM_WORLD);
  try {
    solve(service, argv[1], to_number(argv[2]));
  } catch (const std::exception& error) {
    std::cerr << std::string("halo-exchange: ") + error.what() + '\n';
    std::_Exit(1);  // mpiexec ends the other ranks; MPI_Abort might drop the line above
  }
}
