#include "observe/trace.hpp"

#include "observe/json.hpp"
#include "observe/trace_records.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

#include <array>

namespace skipring::observe {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t traced_text_bytes = 200;
static_assert(2 * 6 * traced_text_bytes + 1000 < longest_trace_line_bytes, "a key and a reason");

// An arrow needs a slice to start from, and slices on one thread must not overlap.
constexpr auto record_slice = 200ns;

Trace::Moment next_record_slice() {
  thread_local Trace::Moment free_from;
  const Trace::Moment start = std::max(free_from, std::chrono::system_clock::now());
  free_from = start + record_slice;
  return start;
}

int thread_number() {
  thread_local const int number = static_cast<int>(syscall(SYS_gettid));
  return number;
}

std::string dotted(ProposalId id) {
  return std::to_string(id.origin) + "." + std::to_string(id.number);
}

}  // namespace

/// One line of the file, built field by field.
class Trace::Event {
 public:
  Event& text(std::string_view name, std::string_view value) {
    begin_field(name);
    append_json_string(json_, value.substr(0, traced_text_bytes));
    return *this;
  }
  Event& number(std::string_view name, std::integral auto value) {
    begin_field(name);
    json_ += std::to_string(value);
    return *this;
  }
  /// In microseconds, to the nanosecond. Another node's clock may be behind the file's start.
  Event& time(std::string_view name, std::chrono::nanoseconds value) {
    const auto nanoseconds = std::max(value, 0ns).count();
    number(name, nanoseconds / 1000);
    json_ += '.';
    json_ += std::to_string(1000 + nanoseconds % 1000).substr(1);
    return *this;
  }
  /// The fields after this are the event's arguments.
  Event& arguments() {
    begin_field("args");
    json_ += '{';
    has_arguments_ = true;
    return *this;
  }
  std::string line() const { return json_ + (has_arguments_ ? "}}\n" : "}\n"); }

 private:
  void begin_field(std::string_view name) {
    json_.append(json_.back() == '{' ? "\"" : ",\"").append(name).append("\":");
  }

  std::string json_ = ",{";
  bool has_arguments_ = false;
};

std::unique_ptr<Trace> Trace::open(const TraceSettings& settings, TraceIdentity identity,
                                   int process, const Log& log) {
  if (settings.path.empty()) return nullptr;
  const auto warn = [&log, path = settings.path](const std::string& trouble) {
    log.write(LogLevel::warn, "the trace \"" + path + "\" (SKIPRING_TRACE) " + trouble);
  };
  try {
    return std::make_unique<Trace>(settings, identity, process, warn);
  } catch (const std::runtime_error& error) {
    warn(std::string("is left out: ") + error.what());
    return nullptr;
  }
}

Trace::Trace(const TraceSettings& settings, TraceIdentity identity, int process,
             TraceWriter::Warn warn)
    : identity_(identity),
      process_(process),
      writer_(settings.path, settings.limit_bytes, std::move(warn)) {
  const auto describe = [this](const char* name) { return event('M', "", name, {}).arguments(); };
  const int number = identity.job_process;
  writer_.add(describe("process_name").text("name", "rank " + std::to_string(number)).line() +
              describe("process_sort_index").number("sort_index", number).line());
}

Trace::Event Trace::event(char phase, std::string_view category, std::string_view name,
                          Moment time) {
  Event event;
  event.text("ph", {&phase, 1}).text("name", name);
  if (!category.empty()) event.text("cat", category);
  event.number("pid", identity_.job_process).number("tid", thread_number());
  event.time("ts", time - writer_.start());
  return event;
}

void Trace::name_thread() {
  constexpr std::size_t most_named = 1024;  // an executor may start a thread for each task
  const std::lock_guard lock(naming_);
  if (named_threads_.size() == most_named || !named_threads_.insert(thread_number()).second) return;
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  writer_.add(event('M', "", "thread_name", {}).arguments().text("name", name.data()).line());
}

void Trace::passed(int from, int to, const wire::Frame& frame) {
  if (!writer_.is_open()) return;
  const bool leaves = from == process_;
  wire::FrameReader reader(frame.head);
  while (const auto record = reader.next()) {
    const std::array<std::uint64_t, 4> hop{identity_.service, static_cast<std::uint64_t>(from),
                                           static_cast<std::uint64_t>(to),
                                           records_on_link_[{from, to}]++};
    // JSON's numbers are exact only up to 53 bits.
    const std::uint64_t arrow_id = XXH3_64bits(hop.data(), sizeof hop) >> 11;
    const RecordSummary summary = summarize(*record, frame, features_);
    const Moment start = next_record_slice();

    Event slice = event('X', leaves ? "sent" : "received", summary.name, start);
    slice.time("dur", record_slice).arguments().number("service", identity_.service);
    slice.number(leaves ? "to" : "from", leaves ? to : from);
    slice.number("bytes", record->whole.size() + frame.body.size());
    if (summary.stream) {
      slice.number("origin", summary.stream->origin).number("channel", summary.stream->channel);
      slice.number("position", summary.position).number("messages", summary.messages);
    }
    if (summary.proposal) slice.text("proposal", dotted(*summary.proposal));

    Event arrow = event(leaves ? 's' : 'f', "hop", summary.name, start + record_slice / 2);
    arrow.number("id", arrow_id);
    if (!leaves) arrow.text("bp", "e");
    writer_.add(slice.line() + arrow.line());
  }
}

std::string Trace::proposal_track(ProposalId id) const {
  return std::to_string(identity_.service) + ":" + dotted(id);
}

void Trace::submitted(ProposalId id, const protocol::ProposalRequest& request) {
  if (!writer_.is_open()) return;
  Event begin = event('b', "proposal", "open proposal", std::chrono::system_clock::now());
  begin.text("id", proposal_track(id)).arguments().text("proposal", dotted(id));
  writer_.add(begin.text("key", request.key.text()).number("bytes", request.payload.size()).line());
}

void Trace::decided(const protocol::ProposalState& proposal) {
  if (!writer_.is_open()) return;
  constexpr std::array outcomes{"approved", "rejected", "timed out", "failed"};
  const protocol::Verdict verdict = proposal.verdict();
  const Moment now = next_record_slice();
  Event outcome = event('i', "proposal", outcomes[static_cast<std::size_t>(verdict.outcome)], now);
  outcome.text("s", "t").arguments().number("service", identity_.service);
  outcome.text("proposal", dotted(proposal.id())).text("key", proposal.key());
  if (verdict.outcome == Outcome::approved) outcome.number("sequence", proposal.sequence);
  if (verdict.outcome == Outcome::rejected) {
    outcome.number("rejected_by", verdict.rejected_by).text("reason", verdict.reason.text());
  }
  writer_.add(outcome.line());
  if (proposal.id().origin != rank_) return;
  writer_.add(event('e', "proposal", "open proposal", now)
                  .text("id", proposal_track(proposal.id()))
                  .line());
}

void Trace::entered(const protocol::ViewChange& change) {
  rank_ = change.rank;
  name_thread();
  Event view = event('i', "view", "view " + std::to_string(change.view.epoch), next_record_slice());
  view.text("s", "p").arguments().number("service", identity_.service).number("rank", rank_);
  writer_.add(view.number("members", change.view.members.size()).line());
}

void Trace::note(const char* category, const char* name, std::string_view object,
                 std::initializer_list<std::pair<const char*, std::int64_t>> numbers) {
  if (!writer_.is_open()) return;
  Event instant = event('i', category, name, std::chrono::system_clock::now());
  instant.text("s", "t").arguments().number("service", identity_.service).text("object", object);
  for (const auto& [key, number] : numbers) instant.number(key, number);
  name_thread();
  writer_.add(instant.line());
}

void Trace::ran(const char* name, Moment start, const Proposal* about) noexcept {
  if (!writer_.is_open()) return;
  try {
    Event slice = event('X', "callback", name, start);
    slice.time("dur", std::chrono::system_clock::now() - start);
    slice.arguments().number("service", identity_.service);
    if (about != nullptr) slice.text("proposal", dotted(about->id())).text("key", about->key());
    name_thread();
    writer_.add(slice.line());
  } catch (const std::bad_alloc&) {
    return;  // The trace is not worth the service.
  }
}

}  // namespace skipring::observe
