#pragma once

#include "observe/log.hpp"
#include "observe/trace_writer.hpp"
#include "protocol/host.hpp"

#include <map>
#include <set>

namespace skipring::observe {

struct TraceSettings {
  std::string path;  ///< empty: no trace
  std::size_t limit_bytes = 0;
};

/// Tells the events of one service in one process from all others in the file.
struct TraceIdentity {
  std::uint64_t service = 0;  ///< the same in all its processes
  int job_process = 0;        ///< the rank in MPI_COMM_WORLD; a spawned process counts on from them
};

/// Turns what a service does into events of the Chrome trace format. The progress thread owns it,
/// except where a function says otherwise.
class Trace {
 public:
  using Moment = std::chrono::system_clock::time_point;

  /// Null if the settings ask for no trace, or, after a warning, if its file cannot be used.
  static std::unique_ptr<Trace> open(const TraceSettings& settings, TraceIdentity identity,
                                     int process, const Log& log);
  Trace(const TraceSettings& settings, TraceIdentity identity, int process, TraceWriter::Warn warn);

  /// Names the next of the features' channels.
  void add_feature(const char* name) { features_.push_back(name); }

  /// Each record of a frame becomes a slice on both sides, and an arrow between them.
  void sent(int to, const wire::Frame& frame) { passed(process_, to, frame); }
  void received(int from, const wire::Frame& frame) { passed(from, process_, frame); }
  void submitted(ProposalId id, const protocol::ProposalRequest& request);
  void decided(const protocol::ProposalState& proposal);
  void entered(const protocol::ViewChange& change);
  /// Any thread: an instant event of a toolkit object, such as ("best", "improved", "tour").
  void note(const char* category, const char* name, std::string_view object,
            std::initializer_list<std::pair<const char*, std::int64_t>> numbers = {});
  /// Once the progress thread has let go.
  void close() { writer_.close(); }

  /// Records a callback, from construction to destruction, on any thread. `trace` may be null.
  class Span {
   public:
    Span(Trace* trace, const char* name, const Proposal* about = nullptr)
        : trace_(trace), name_(name), about_(about) {
      if (trace_ != nullptr) start_ = std::chrono::system_clock::now();
    }
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span() {
      if (trace_ != nullptr) trace_->ran(name_, start_, about_);
    }

   private:
    Trace* trace_;
    const char* name_;
    const Proposal* about_;
    Moment start_;
  };

 private:
  class Event;

  void passed(int from, int to, const wire::Frame& frame);
  void ran(const char* name, Moment start, const Proposal* about) noexcept;
  Event event(char phase, std::string_view category, std::string_view name, Moment time);
  void name_thread();
  std::string proposal_track(ProposalId id) const;

  TraceIdentity identity_;
  int process_;
  int rank_ = -1;
  std::vector<const char*> features_;
  /// Links are FIFO, so both ends give a record the same number, which makes the arrow's id.
  std::map<std::pair<int, int>, std::uint64_t> records_on_link_;
  std::mutex naming_;
  std::set<int> named_threads_;
  TraceWriter writer_;
};

}  // namespace skipring::observe
