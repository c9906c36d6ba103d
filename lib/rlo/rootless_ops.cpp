// The functions of rootless_ops.h. Their state is global, as RLO_make_progress_all() requires, and
// belongs to the program's one thread.
#include "engine.hpp"
#include "guard.hpp"

#include <skipring/error.hpp>

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <thread>
#include <utility>

using skipring::Errc;
using skipring::Error;
using skipring::rlo::Buffer;
using skipring::rlo::Engine;
using skipring::rlo::guarded;
using skipring::rlo::required;
using namespace std::chrono_literals;

/// Outlives its engine, so that the id and the communicator can still be asked for.
struct RLO_engine {
  int id = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  bool comm_is_spare = false;  ///< a later engine may take `comm` over
  std::unique_ptr<Engine> running;
};

// Weak, as a program may define it itself. Without a flag that one may be anything: leave it alone.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] int total_pickup = 0;
}

namespace {

struct Registry {
  std::deque<RLO_engine> all;
  std::vector<RLO_engine*> running;
  bool in_callback = false;
  std::chrono::steady_clock::time_point last_idle_poll;
};

/// Never destroyed: a program that calls exit() must not wait there for a collective shutdown.
Registry& registry() {
  static Registry& instance = *std::make_unique<Registry>().release();
  return instance;
}

Engine& engine_of(RLO_engine* handle) {
  if (!required(handle, "the engine").running) {
    throw Error(Errc::closed, "engine " + std::to_string(handle->id) + " has been cleaned up");
  }
  return *handle->running;
}

void refuse_in_callback() {
  if (registry().in_callback) {
    throw Error(Errc::would_deadlock, "a judge or an action cannot make or clean up an engine");
  }
}

/// RLO programs wait by polling, which would keep the core from the progress thread. A program
/// that computes between its calls is left to run.
void yield_if_spinning() {
  Registry& state = registry();
  if (std::chrono::steady_clock::now() - state.last_idle_poll < 10us) std::this_thread::yield();
  state.last_idle_poll = std::chrono::steady_clock::now();
}

/// Makes progress on these engines, unless it is called from a callback. False if one has failed.
bool progress(const char* function, std::span<RLO_engine* const> engines) {
  Registry& state = registry();
  if (state.in_callback) return true;
  state.in_callback = true;
  bool healthy = true;
  bool idle = true;
  for (RLO_engine* engine : engines) {
    healthy &= guarded(function, false, [&] {
      if (engine->running->progress()) idle = false;
      return true;
    });
  }
  state.in_callback = false;
  if (idle) yield_if_spinning();
  return healthy;
}

bool progress_all() { return progress("RLO_make_progress_all", registry().running); }

int forget_freed_comm(MPI_Comm comm, int, void*, void*) {
  for (RLO_engine& engine : registry().all) {
    if (engine.comm == comm) {
      engine.comm = MPI_COMM_NULL;
      engine.comm_is_spare = false;
    }
  }
  return MPI_SUCCESS;
}

int free_all_comms(MPI_Comm, int, void*, void*) {
  for (const RLO_engine& engine : registry().all) {
    MPI_Comm comm = engine.comm;
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
  }
  return MPI_SUCCESS;
}

/// For MPI_COMM_SELF, that is at the start of MPI_Finalize.
void call_when_freed(MPI_Comm comm, MPI_Comm_delete_attr_function* function) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, function, &key, nullptr);
  MPI_Comm_set_attr(comm, key, nullptr);
  MPI_Comm_free_keyval(&key);
}

/// A duplicate must stay valid after cleanup, and MPI has only some thousands. So one with the same
/// ranks is used again; they all find the same one, as they made and ended those engines together.
MPI_Comm duplicate_for_program(MPI_Comm comm) {
  for (auto it = registry().all.rbegin(); it != registry().all.rend(); ++it) {
    RLO_engine& earlier = *it;
    int relation = MPI_UNEQUAL;
    if (earlier.comm_is_spare) MPI_Comm_compare(comm, earlier.comm, &relation);
    if (relation == MPI_CONGRUENT) {
      earlier.comm_is_spare = false;
      return earlier.comm;
    }
  }
  MPI_Comm duplicate = MPI_COMM_NULL;
  if (MPI_Comm_dup(comm, &duplicate) != MPI_SUCCESS) {
    throw Error(Errc::mpi_failure, "MPI_Comm_dup failed; is MPI out of communicators?");
  }
  call_when_freed(duplicate, forget_freed_comm);
  if (registry().all.empty()) call_when_freed(MPI_COMM_SELF, free_all_comms);
  return duplicate;
}

/// If the linker met MPI's own MPI_Init first, the one below is never called. MPICH and Open MPI
/// then take their thread level from these variables.
[[gnu::constructor]] void raise_default_thread_level() {
#ifdef OPEN_MPI
  setenv("OMPI_MPI_THREAD_LEVEL", "3", 0);
#else
  setenv("MPIR_CVAR_DEFAULT_THREAD_LEVEL", "MPI_THREAD_MULTIPLE", 0);
#endif
}

}  // namespace

// Weak, so that a profiling tool which defines it too still links.
extern "C" [[gnu::weak, gnu::visibility("default")]] int MPI_Init(int* argc, char*** argv) {
  int provided = 0;
  return MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &provided);
}

RLO_engine_t* RLO_progress_engine_new(MPI_Comm comm, size_t max_size, iar_cb_func_t judge,
                                      void* context, iar_cb_func_t action) {
  return RLO_progress_engine_new_in_mode(comm, max_size, judge, context, action, 0);
}

RLO_engine_t* RLO_progress_engine_new_in_mode(MPI_Comm comm, size_t max_size, iar_cb_func_t judge,
                                              void* context, iar_cb_func_t action, int mode) {
  return guarded<RLO_engine*>("RLO_progress_engine_new", nullptr, [&] {
    refuse_in_callback();
    auto engine = std::make_unique<Engine>(
        comm, max_size,
        skipring::rlo::Callbacks{.judge = judge, .action = action, .context = context},
        skipring::rlo::Mode{.paced = (mode & RLO_MODE_PACED) != 0,
                            .framed = (mode & RLO_MODE_FRAMED) != 0,
                            .approved_only = (mode & RLO_MODE_APPROVED_ONLY) != 0});
    const MPI_Comm duplicate = duplicate_for_program(comm);
    Registry& state = registry();
    state.all.push_back({.id = static_cast<int>(state.all.size()) + 1,
                         .comm = duplicate,
                         .running = std::move(engine)});
    return state.running.emplace_back(&state.all.back());
  });
}

int RLO_progress_engine_cleanup(RLO_engine_t* engine) {
  return guarded(__func__, -1, [&] {
    refuse_in_callback();
    skipring::Service& service = engine_of(engine).service();
    Registry& state = registry();
    const int result = guarded("RLO_progress_engine_cleanup", -1, [&] {
      // Another rank may get here only after this one has voted on a different engine.
      const auto all_here = service.quiesce();
      while (!all_here.ready()) {
        progress_all();
        std::this_thread::sleep_for(100us);
      }
      all_here.get();
      Engine& running = *engine->running;
      if (running.has_flag()) total_pickup += static_cast<int>(running.drop_unread());
      return 0;
    });
    std::erase(state.running, engine);
    state.in_callback = true;  // for any that the shutdown still runs
    engine->running.reset();
    state.in_callback = false;
    engine->comm_is_spare = engine->comm != MPI_COMM_NULL;
    return result;
  });
}

int RLO_make_progress_all(void) { return progress_all() ? 0 : -1; }

int RLO_make_progress_gen(RLO_engine_t* engine, RLO_msg_t** newest) {
  return guarded(__func__, -1, [&] {
    if (newest != nullptr) *newest = nullptr;
    Engine& running = engine_of(engine);
    const RLO_msg* const before = running.newest();
    const bool healthy = progress("RLO_make_progress_gen", {&engine, 1});
    if (newest != nullptr && !running.is_paced()) running.admit_broadcast();
    if (newest != nullptr && running.newest() != before) *newest = running.newest();
    return healthy ? 0 : -1;
  });
}

int RLO_get_eng_rank(RLO_engine_t* engine) {
  return guarded(__func__, -1, [&] { return engine_of(engine).service().rank(); });
}

int RLO_get_engine_id(RLO_engine_t* engine) {
  return guarded(__func__, -1, [&] { return required(engine, "the engine").id; });
}

MPI_Comm RLO_get_my_comm(RLO_engine_t* engine) {
  return guarded<MPI_Comm>(__func__, MPI_COMM_NULL,
                           [&] { return required(engine, "the engine").comm; });
}

RLO_msg_t* RLO_msg_new_bc(RLO_engine_t* engine, const void* data, int size) {
  return guarded<RLO_msg*>(__func__, nullptr, [&] {
    if (size < 0) throw Error(Errc::invalid_argument, "the size is " + std::to_string(size));
    return engine_of(engine).new_message(data, static_cast<std::size_t>(size)).release();
  });
}

RLO_msg_t* RLO_msg_new_generic(RLO_engine_t* engine) {
  return guarded<RLO_msg*>(__func__, nullptr,
                           [&] { return engine_of(engine).blank_message().release(); });
}

RLO_user_msg* RLO_user_msg_new(RLO_msg_t* message) {
  return guarded<RLO_user_msg*>(__func__, nullptr,
                                [&] { return &required(message, "the message").msg_usr; });
}

int RLO_bcast_gen(RLO_engine_t* engine, RLO_msg_t* message, enum RLO_COMM_TAGS tag) {
  return guarded(__func__, -1, [&] {
    const std::unique_ptr<Buffer> consumed(static_cast<Buffer*>(&required(message, "the message")));
    if (tag != RLO_BCAST) {
      throw Error(Errc::invalid_argument,
                  "the tag is " + std::to_string(tag) + "; only RLO_BCAST can be sent");
    }
    engine_of(engine).broadcast(*consumed);
    return 0;
  });
}

int RLO_msg_test_isends(RLO_engine_t* engine, RLO_msg_t*) {
  return guarded(__func__, -1, [&] {
    if (engine_of(engine).broadcasts_arrived()) return 1;
    yield_if_spinning();
    return 0;
  });
}

int RLO_msg_free(RLO_msg_t* message) {
  const std::unique_ptr<Buffer> freed(static_cast<Buffer*>(message));
  return 0;
}

int RLO_user_pickup_next(RLO_engine_t* engine, RLO_user_msg** message) {
  return guarded(__func__, 0, [&] {
    RLO_user_msg*& result = required(message, "the message's address");
    Engine& running = engine_of(engine);
    auto next = running.pick_up();
    if (!next && !running.is_paced()) {
      progress_all();
      next = running.pick_up();
    }
    result = next ? &next.release()->msg_usr : nullptr;
    return result != nullptr ? 1 : 0;
  });
}

int RLO_user_msg_recycle(RLO_engine_t*, RLO_user_msg* message) {
  RLO_msg_free(reinterpret_cast<RLO_msg*>(message));  // of which it is the first field
  return message != nullptr ? 1 : 0;
}

int RLO_submit_proposal(RLO_engine_t* engine, const void* data, size_t size, RLO_ID id) {
  return guarded(__func__, 0, [&] {
    engine_of(engine).propose(data, size, id);
    if (!engine_of(engine).has_flag()) return RLO_get_vote_my_proposal(engine);
    // Even if the answer is in by now: RLO never has it so soon, and its programs count on that.
    progress_all();
    return -1;
  });
}

int RLO_get_vote_my_proposal(RLO_engine_t* engine) {
  return guarded(__func__, 0, [&] {
    progress_all();
    return engine_of(engine).proposal_vote();
  });
}

int RLO_check_proposal_state(RLO_engine_t* engine, RLO_ID) {
  const bool usable = engine != nullptr && engine->running;
  return guarded(__func__, usable ? RLO_FAILED : RLO_INVALID, [&] {
    progress_all();
    return engine_of(engine).proposal_state();
  });
}

int RLO_get_my_rank(void) {
  int rank = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int RLO_get_world_size(void) {
  int size = -1;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

unsigned long RLO_get_time_usec(void) {
  return static_cast<unsigned long>(std::chrono::system_clock::now().time_since_epoch() / 1us);
}

void RLO_get_time_str(char* text) {
  guarded(__func__, 0, [&] {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    localtime_r(&now, &local);
    const std::string time = std::to_string(local.tm_hour) + ':' + std::to_string(local.tm_min) +
                             ':' + std::to_string(local.tm_sec);
    std::memcpy(&required(text, "the text"), time.c_str(), time.size() + 1);
    return 0;
  });
}

int RLO_make_progress(void) { return RLO_make_progress_all(); }

int RLO_check_my_proposal_state(RLO_engine_t* engine, RLO_ID id) {
  return RLO_check_proposal_state(engine, id);
}
