// A few Remote objects. Each rank constructs each at its own time, or never; some objects end at a
// meeting, and the others last until shutdown. Handlers and continuations make further requests.
#include "../../process.hpp"
#include "features/remote/remotes.hpp"
#include "ledger.hpp"

namespace skipring::sim::remote {
namespace {

using features::remote::Object;
using features::remote::Packet;
using features::remote::Records;
using protocol::Generation;

class User final : public Actor, private features::remote::Host {
 public:
  User(World& world, int process, Ledger& ledger, int objects)
      : Actor(world, process), ledger_(ledger), random_(world.random) {
    for (int number = 0; number < objects; ++number) endpoints_.emplace_back(*this, number);
  }

  std::vector<protocol::Feature*> features() override { return {&remotes_}; }

  void start() override {
    for (Endpoint& endpoint : endpoints_) {
      if (!random_.one_in(3)) endpoint.construct();
    }
  }

  void act(Cause cause, bool on_main_thread) override {
    Endpoint& endpoint = random_.from(endpoints_);
    if (on_main_thread && random_.one_in(2)) endpoint.construct();
    // Only its own callbacks may use an object that may be ending.
    if (!endpoint.is_open() || standing_.shutting_down) return;
    endpoint.request(cause.generation, work_of(cause), on_main_thread);
  }

  void meet(int number) override {
    endpoints_[number].construct();
    endpoints_[number].destroy();
  }

 private:
  /// What the binding would be.
  class Endpoint final : Object::Listener {
   public:
    Endpoint(User& user, int number) : user_(user), number_(number) {}

    bool is_open() const { return constructed_ && !closed_; }
    void construct();
    void destroy();
    void request(Generation cause, Work work, bool may_wait);

   private:
    struct Call {
      std::uint32_t number;
      bool has_continuation;
    };

    Object& object() { return user_.remotes_.object(number_); }
    bool has_room() const;
    void add_request(Packet& packet, int rank, bool limited, Work work, int hops = 0);
    void relay(Generation cause, Work work, int hops);
    void handle_next();
    void react(Generation cause, Work work);
    void end_call(int rank, Generation generation, const std::function<void(std::uint32_t)>& check);

    void serve(std::vector<Requests> run) override;
    void answered(int rank, const wire::Slice& records, std::size_t count,
                  Generation generation) override;
    void fail_calls(int rank, const Error& error, Generation generation) override;
    void release_window(std::uint64_t charge) override;
    bool caller_waits() const override { return !has_room(); }
    void ended() override;

    User& user_;
    int number_;
    bool constructed_ = false, closed_ = false, ended_ = false;
    std::uint64_t charged_ = 0;
    std::map<int, std::list<Call>> calls_;
    std::list<Requests> run_;
  };

  void warn(const std::string& /*text*/) override { ++world_.totals["warnings of dropped posts"]; }
  void fail(const std::string& text) override { world_.audit.fail(process_, "R2: ", text); }
  Process& process() { return world_.process(process_); }

  Ledger& ledger_;
  Random& random_;
  features::remote::Remotes remotes_{*this};
  std::deque<Endpoint> endpoints_;
};

void User::Endpoint::construct() {
  if (constructed_ || user_.standing_.closed) return;
  object().open(text_of("remote ", number_), *this);
  constructed_ = true;
  user_.ledger_.constructed(user_.process_, number_, ended_);
}

void User::Endpoint::destroy() {
  if (user_.random_.one_in(3)) {
    relay(protocol::from_application, user_.work_of(user_.own_cause()), user_.random_.below(12));
  }
  closed_ = true;
  user_.ledger_.closes(user_.process_, number_);
  object().close();
  user_.wait_until("waits in a Remote's destructor", [this] { return ended_; });
}

void User::Endpoint::ended() {
  ended_ = true;
  if (constructed_) user_.ledger_.ended(user_.process_, number_);
  user_.wake();
}

// Calling

bool User::Endpoint::has_room() const {
  return charged_ < user_.world_.plan.config.window_among(user_.standing_.layout->members().size());
}

void User::Endpoint::request(Generation cause, Work work, bool may_wait) {
  Random& random = user_.random_;
  // To wait for a rank that may be waiting for this one, before its constructor, is the user's bug.
  const auto is_safe = [this] {
    return user_.ledger_.is_served_everywhere(user_.process_, number_);
  };
  const bool limited = cause == protocol::from_application;
  if (limited && !has_room()) {
    if (!may_wait) return;
    ++user_.world_.totals["waits for a Remote's window"];
    return user_.wait_until("waits for a Remote's window (M4)",
                            [this, is_safe] { return has_room() || !is_safe(); });
  }
  const int rank =
      random.one_in(4) ? protocol::everyone : random.from(user_.standing_.layout->members());
  if (!user_.process().application().reaches(rank)) return;

  Packet packet(0);
  charged_ += packet.charge();
  do {
    add_request(packet, rank, limited, work);
  } while (random.one_in(2) && (!limited || has_room()));
  object().send(rank, std::move(packet), cause);
  if (may_wait && rank != protocol::everyone && is_safe() && random.one_in(3)) {
    user_.wait_until("waits for its calls",
                     [this, rank, is_safe] { return calls_[rank].empty() || !is_safe(); });
  }
}

void User::Endpoint::add_request(Packet& packet, int rank, bool limited, Work work, int hops) {
  World& world = user_.world_;
  Ledger::Request draft{
      .object = number_, .origin = user_.process_, .limited = limited, .work = work};
  draft.target = rank == protocol::everyone ? rank : user_.standing_.layout->process_of(rank);
  draft.is_call = rank != protocol::everyone && world.random.one_in(2);
  draft.size = std::max(world.payload_size(), sizeof(std::uint32_t));
  draft.hops = hops;
  draft.answer_size = world.payload_size();
  draft.throws = draft.is_call && world.random.one_in(5);
  const Ledger::Request& request = user_.ledger_.sent(std::move(draft));

  packet.append(request.is_call ? Tag::call : Tag::post, payload_of(request.number, request.size));
  charged_ += protocol::charge_of(request.size);
  if (request.is_call) {
    calls_[rank].push_back({request.number, world.random.one_in(3)});
    if (calls_[rank].back().has_continuation) object().pin();
  }
}

// A lone request that wanders from rank to rank is what a wave most easily misses.
void User::Endpoint::relay(Generation cause, Work work, int hops) {
  const int rank = user_.random_.from(user_.standing_.layout->members());
  if (!user_.process().application().reaches(rank)) return;
  Packet packet(0);
  charged_ += packet.charge();
  add_request(packet, rank, false, work, hops);
  object().send(rank, std::move(packet), cause);
}

void User::Endpoint::release_window(std::uint64_t charge) {
  if (charge > charged_) user_.world_.audit.fail(user_.process_, "M4: more is released than sent");
  charged_ -= charge;
  user_.wake();
}

void User::Endpoint::answered(int rank, const wire::Slice& records, std::size_t count,
                              Generation generation) {
  for (Records answers(records); count > 0; --count) {
    end_call(rank, generation,
             [&](std::uint32_t call) { user_.ledger_.answered(call, answers.next()); });
  }
}

void User::Endpoint::fail_calls(int rank, const Error& error, Generation generation) {
  while (!calls_[rank].empty()) {
    end_call(rank, generation,
             [&](std::uint32_t call) { user_.ledger_.failed(call, error.code()); });
  }
}

void User::Endpoint::end_call(int rank, Generation generation,
                              const std::function<void(std::uint32_t)>& check) {
  if (calls_[rank].empty()) user_.world_.audit.fail(user_.process_, "R1: an answer has no call");
  const Call call = calls_[rank].front();
  calls_[rank].pop_front();
  check(call.number);
  user_.wake();
  if (!call.has_continuation) return;
  user_.process().node().workload().begin(generation);
  user_.post_callback([this, call, generation] {
    user_.ledger_.continued(call.number);
    react(generation, {std::numeric_limits<std::uint64_t>::max(), user_.standing_.quiet_rounds});
    object().unpin();
    user_.process().node().workload().end(generation);
  });
}

// Serving

void User::Endpoint::serve(std::vector<Requests> run) {
  if (!run_.empty()) user_.world_.audit.fail(user_.process_, "H1: two runs of a handler overlap");
  run_.assign(run.begin(), run.end());
  user_.post_callback([this] { handle_next(); });
}

void User::Endpoint::handle_next() {
  if (user_.process().runs_view_callback()) {
    user_.world_.audit.fail(user_.process_, "H2: a Remote's handler overlaps a view's callback");
  }
  const Requests requests = run_.front();
  Packet answers(0);
  for (Records records(requests.records); !records.done();) {
    const auto& request = user_.ledger_.handled(user_.process_, number_, requests, records.next());
    const Work work = user_.ledger_.work_of(user_.process_, request);
    react(requests.generation, work);
    if (request.hops > 0) relay(requests.generation, work, request.hops - 1);
    if (request.is_call) {
      answers.append(request.throws ? Tag::thrown : Tag::value, Ledger::answer_to(request));
    }
    if (answers.count() > 0 && (records.done() || user_.random_.one_in(2))) {
      object().answer(requests.caller, std::exchange(answers, Packet(0)), requests.generation);
    }
  }
  run_.pop_front();
  if (run_.empty()) return object().served();
  user_.post_callback([this] { handle_next(); });
}

void User::Endpoint::react(Generation cause, Work work) {
  if (user_.world_.allows_reaction()) request(cause, work, false);
}

class RemoteScenario final : public Scenario {
 public:
  explicit RemoteScenario(World& world)
      : world_(world),
        ledger_(world),
        objects_(world.random.between(1, 3)),
        destroyed_(world.random.between(0, objects_)) {}

  void adapt(Plan& plan) override {
    plan.reactions *= 3;
    plan.deaf_process = -1;  // it would wait for handlers, and others for it
  }
  int meetings() const override { return destroyed_; }
  std::unique_ptr<Actor> actor_for(int process) override {
    return std::make_unique<User>(world_, process, ledger_, objects_);
  }
  void close(Totals& totals) override { ledger_.close(totals); }

 private:
  World& world_;
  Ledger ledger_;
  int objects_;
  int destroyed_;
};

const Mode remote_mode{"remote", "Remote", run_scenarios<RemoteScenario>};

}  // namespace
}  // namespace skipring::sim::remote
