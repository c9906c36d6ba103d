// The drain, after the bookmark exchange that Open MPI once had: every rank learns how many
// messages each other has sent it, and receives until it has as many.
//
// It goes in rounds: exchange the counts, collect, agree on the outcome. One round is the rule.
// More let the ranks report a stall together, and see a count drop when a send is cancelled.
#include "bookmark/fortran.hpp"
#include "bookmark/layer.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace skipring::bookmark {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A rank that has collected nothing for this long ends its round.
constexpr auto round_patience = 50ms;
constexpr int posted_patience_factor = 10;

/// Polls at once at first, then sleeps: the ranks that are awaited may need this core.
class Backoff {
 public:
  void pause() {
    if (++polls_ > 100) std::this_thread::sleep_for(polls_ < 300 ? 20us : 500us);
  }

 private:
  long polls_ = 0;
};

/// Completes the collective that `code` and `request` come from.
void await(int code, MPI_Request& request, const char* call) {
  check(code, call);
  int done = 0;
  for (Backoff backoff; done == 0; backoff.pause()) {
    check(PMPI_Test(&request, &done, MPI_STATUS_IGNORE), call);
  }
}

/// Travels between ranks as bytes.
struct Problem {
  Problem() = default;
  Problem(Errc kind, const std::string& what) : code(kind) { what.copy(text, sizeof text - 1); }

  Errc code = Errc::mismatch;
  char text[508] = {};
};

/// Owned by the thread that calls drain().
class Drain {
 public:
  Drain(MPI_Comm comm, std::shared_ptr<const Members> members, DrainOptions options)
      : comm_(comm), members_(std::move(members)), options_(options), expected_(peers().size()) {
    PMPI_Comm_rank(comm_, &rank_);
  }

  Held run() {
    // Until all ranks are here, one of them may depend on this rank's other threads.
    await(PMPI_Ibarrier(comm_, &request_), request_, "MPI_Ibarrier");
    // Before the pause, which could hold up a thread that is loading a library.
    const auto fortran = find_uncovered_fortran();
    const Pause pause;
    problem_ = fortran ? Problem(Errc::unsupported, *fortran) : find_obstacle();
    last_progress_ = Clock::now();
    do {
      exchange_counts();
      collect();
    } while (!agree());

    const Lock lock(state_.mutex);
    for (const int peer : peers()) state_.drained[peer] = state_.sent[peer];
    return state_.held();
  }

 private:
  const std::vector<int>& peers() const { return members_->peers; }

  std::optional<Problem> find_obstacle() {
    const Lock lock(state_.mutex);
    for (const auto& [call, count] : state_.open) {
      if (count == 0) continue;
      return Problem(Errc::unsupported,
                     "has " + std::to_string(count) + " open from " + std::string(call) +
                         ", which a drain cannot capture; first complete every nonblocking "
                         "collective and file access, and free windows and partitioned requests");
    }
    std::vector<bool> takes_part(state_.sent.size());
    for (const int peer : peers()) takes_part[peer] = true;
    if (takes_part.back() || state_.sent.back() != 0 || state_.received.back() != 0) {
      return Problem(Errc::unsupported,
                     "communicates with processes outside its MPI_COMM_WORLD, which a drain does "
                     "not cover");
    }
    for (int peer = 0; peer < state_.world_size; ++peer) {
      if (takes_part[peer] || state_.sent[peer] == state_.drained[peer]) continue;
      return Problem(Errc::unsupported,
                     "has sent messages to rank " + std::to_string(peer) +
                         ", which takes no part in this drain; drain over ranks that include it");
    }
    state_.claim_all_restored();
    if (!state_.unclaimed.empty()) {
      const Unclaimed& group = state_.unclaimed.front();
      return Problem(Errc::mismatch,
                     "holds " + std::to_string(group.messages.size()) + " restored messages for " +
                         to_string(group.identity) +
                         ", which this job has not made; make or name it as the saving job did");
    }
    if (state_.written_off != 0) {
      reported_losses_ = state_.written_off;
      return Problem(Errc::mismatch, "freed a communicator on which " +
                                         std::to_string(state_.written_off) +
                                         " held messages were never received; receive them first");
    }
    return std::nullopt;
  }

  void exchange_counts() {
    std::vector<std::uint64_t> sent;
    sent.reserve(peers().size());
    Lock lock(state_.mutex);
    for (const int peer : peers()) sent.push_back(state_.sent[peer]);
    lock.unlock();
    await(PMPI_Ialltoall(sent.data(), 1, MPI_UINT64_T, expected_.data(), 1, MPI_UINT64_T, comm_,
                         &request_),
          request_, "MPI_Ialltoall");
  }

  /// How the counts stand. `peer` is the first that is off: one in surplus, if there is any.
  struct Balance {
    std::uint64_t missing = 0;
    std::uint64_t surplus = 0;
    int peer = no_peer;
  };

  Balance balance() const {
    Balance result;
    const Lock lock(state_.mutex);
    for (std::size_t i = 0; i < peers().size(); ++i) {
      const std::uint64_t received = state_.received[peers()[i]];
      if (received > expected_[i]) return {0, received - expected_[i], peers()[i]};
      if (received < expected_[i] && result.missing == 0) result.peer = peers()[i];
      result.missing += expected_[i] - received;
    }
    return result;
  }

  void collect() try {
    Backoff backoff;
    for (auto deadline = Clock::now() + round_patience; !problem_; backoff.pause()) {
      poll_operations();
      state_.reap_orphans();
      capture_matched();
      capture_unmatched();

      const Balance now = balance();
      if (now.missing < std::exchange(missing_, now.missing)) {
        progressed_ = true;
        backoff = {};
        deadline = Clock::now() + round_patience;
      }
      if (now.surplus != 0) {
        problem_.emplace(Errc::mismatch,
                         "has received " + std::to_string(now.surplus) +
                             " more messages than rank " + std::to_string(now.peer) +
                             " was seen to send; every send must go through MPI's C functions");
      }
      if (now.missing == 0 || Clock::now() > deadline) return;
    }
  } catch (const Error& error) {
    problem_.emplace(error.code(), std::string("could not collect: ") + error.what());
  } catch (const std::bad_alloc&) {
    problem_.emplace(Errc::too_large, "has no memory left to hold its messages");
  }

  /// Counts the posted receives that are complete, and leaves their requests to the application.
  /// No other thread can take such an operation out of the table during a drain.
  void poll_operations() {
    std::vector<MPI_Request> requests;
    Lock lock(state_.mutex);
    for (const auto& [request, operation] : state_.operations.all()) {
      if (operation.unsettled()) requests.push_back(request);
    }
    receives_open_ = !requests.empty() || !state_.orphans.empty() || !state_.announcements.empty();
    lock.unlock();

    for (MPI_Request request : requests) {
      int done = 0;
      MPI_Status status{};
      // An error here is the request's own, which the application gets when it completes it.
      PMPI_Request_get_status(request, &done, &status);
      if (done == 0) continue;
      const Lock settling(state_.mutex);
      if (Operation* operation = state_.operations.find(request)) state_.settle(*operation, status);
    }
  }

  static void receive(MPI_Message& message, std::vector<std::byte>& into) {
    const Packed packed(into.size());
    check(PMPI_Mrecv(into.data(), packed.count(), packed.type(), &message, MPI_STATUS_IGNORE),
          "MPI_Mrecv");
  }

  /// Fetches the data of what matched probes have set aside. No entry is removed during a drain.
  void capture_matched() {
    Lock lock(state_.mutex);
    for (auto& [token, entry] : state_.matched) {
      MPI_Message message = entry.handle;
      if (message == MPI_MESSAGE_NULL) continue;
      lock.unlock();
      std::vector<std::byte> data(entry.bytes);
      receive(message, data);
      lock.lock();
      entry.handle = MPI_MESSAGE_NULL;
      entry.message.packed = std::move(data);
      state_.count_receive(*entry.comm, entry.message.source);
    }
  }

  void capture_unmatched() {
    std::vector<std::shared_ptr<Communicator>> comms;
    Lock lock(state_.mutex);
    for (const auto& [handle, comm] : state_.comms.all()) {
      if (!comm->own && !comm->building) comms.push_back(comm);
    }
    lock.unlock();
    for (const auto& comm : comms) {
      while (capture_next(*comm)) {
      }
    }
  }

  /// Holds the first message that waits on `comm`, unless another thread is about to take it.
  bool capture_next(Communicator& comm) {
    // Announcements only end during a drain. They are read first: one that ended after the probe
    // might have taken that very message, and the next with its source and tag would jump the
    // queue.
    std::vector<Pattern> announced;
    Lock lock(state_.mutex);
    if (comm.own) return false;
    for (const Announcement* announcement : state_.announcements) {
      if (announcement->comm == &comm) announced.push_back(announcement->pattern);
    }
    lock.unlock();

    int found = 0;
    MPI_Status status{};
    check(PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm.handle, &found, &status), "MPI_Iprobe");
    const int source = status.MPI_SOURCE;
    const int tag = status.MPI_TAG;
    const auto wants_it = [&](Pattern pattern) { return pattern.matches(source, tag); };
    if (found == 0 || std::any_of(announced.begin(), announced.end(), wants_it)) return false;

    // The memory comes first, so that the message stays with MPI if there is none.
    std::vector<std::byte> data(static_cast<std::size_t>(bytes_in(status)));
    MPI_Message message = MPI_MESSAGE_NULL;
    check(PMPI_Improbe(source, tag, comm.handle, &found, &message, &status), "MPI_Improbe");
    if (found == 0) return false;
    data.resize(
        static_cast<std::size_t>(bytes_in(status)));  // if the communicator allows overtaking
    receive(message, data);
    lock.lock();
    comm.held.put({state_.arrivals++, source, tag, std::move(data)});
    state_.count_receive(comm, source);
    return true;
  }

  /// Returns whether all ranks have all their messages. Throws on all if any has a problem.
  bool agree() {
    if (!problem_ && missing_ != 0 && !progressed_) note_stall();
    // Under MPI_MAX, the lowest rank with a problem wins.
    std::array<int, 4> votes{problem_ ? -rank_ : INT_MIN, missing_ != 0, progressed_,
                             missing_ != 0 && receives_open_};
    await(PMPI_Iallreduce(MPI_IN_PLACE, votes.data(), votes.size(), MPI_INT, MPI_MAX, comm_,
                          &request_),
          request_, "MPI_Iallreduce");
    const auto [culprit, any_missing, any_progressed, any_receives_open] = votes;
    if (culprit != INT_MIN) fail(-culprit);
    if (any_progressed != 0) last_progress_ = Clock::now();
    may_be_arriving_ = any_receives_open != 0;
    progressed_ = false;
    return any_missing == 0;
  }

  void note_stall() {
    const auto idle = std::chrono::floor<std::chrono::milliseconds>(Clock::now() - last_progress_);
    if (idle / (may_be_arriving_ ? posted_patience_factor : 1) < options_.patience) return;
    const Balance now = balance();
    if (now.missing == 0) return;
    problem_.emplace(Errc::mismatch,
                     "still misses " + std::to_string(now.missing) + " messages, first from rank " +
                         std::to_string(now.peer) + ", after " + std::to_string(idle.count()) +
                         " ms without progress. Either it freed their communicator, or received "
                         "them other than through MPI's C functions, or the network needs a longer "
                         "DrainOptions::patience");
  }

  [[noreturn]] void fail(int culprit) {
    Problem problem = problem_.value_or(Problem());
    await(PMPI_Ibcast(&problem, sizeof problem, MPI_BYTE, culprit, comm_, &request_), request_,
          "MPI_Ibcast");
    // Those messages are gone for good: once that has been said, later drains may succeed.
    if (culprit == rank_) {
      const Lock lock(state_.mutex);
      state_.written_off -= reported_losses_;
    }
    throw Error(problem.code,
                "bookmark::drain: rank " + std::to_string(peers()[culprit]) + ' ' + problem.text);
  }

  Layer& state_ = layer();
  MPI_Comm comm_;
  std::shared_ptr<const Members> members_;
  DrainOptions options_;
  int rank_ = 0;
  MPI_Request request_ = MPI_REQUEST_NULL;

  std::vector<std::uint64_t> expected_;  ///< by rank of comm_
  std::uint64_t missing_ = UINT64_MAX;
  bool progressed_ = false;       ///< here, in this round
  bool receives_open_ = false;    ///< here
  bool may_be_arriving_ = false;  ///< some rank that misses messages has receives open
  Clock::time_point last_progress_;
  std::optional<Problem> problem_;
  std::size_t reported_losses_ = 0;
};

}  // namespace

Held drain(MPI_Comm ranks, DrainOptions options) {
  layer().require_running();
  int inter = 0;
  if (ranks != MPI_COMM_NULL) check(PMPI_Comm_test_inter(ranks, &inter), "MPI_Comm_test_inter");
  if (ranks == MPI_COMM_NULL || inter != 0) {
    throw Error(Errc::invalid_argument,
                std::string("bookmark::drain needs an intracommunicator, and got ") +
                    (inter != 0 ? "an intercommunicator" : "MPI_COMM_NULL"));
  }
  return Drain(ranks, Members::of(ranks), options).run();
}

}  // namespace skipring::bookmark
