#pragma once

#include "../../world.hpp"
#include "features/remote/object.hpp"

namespace skipring::sim::remote {

using features::remote::Record;
using features::remote::Requests;
using features::remote::Tag;

/// Checks R1, R2, T1 and T3, and M4, H1, H2 and E1 to E3 as they apply to a Remote.
class Ledger {
 public:
  struct Request {
    int object = 0;
    int origin = 0;  ///< a process
    int target = 0;  ///< a process, or `everyone`
    bool is_call = false;
    bool limited = false;  ///< by the window
    Work work{};
    std::size_t size = 0, answer_size = 0;
    bool throws = false;
    int hops = 0;  ///< how often handlers are to pass it on

    std::uint32_t number = 0;
    bool comes_after_end = false;
    std::map<int, std::uint64_t> handled{};  ///< by process: in which view it was sent
    bool has_ended = false;
  };

  explicit Ledger(World& world) : world_(world), audit_(world.audit) {}

  void constructed(int process, int object, bool ends_at_once);
  void closes(int process, int object);
  void ended(int process, int object);
  /// Whether a wait for all members' handlers would end without this process's help.
  bool is_served_everywhere(int process, int object);

  const Request& sent(Request request);
  const Request& handled(int process, int object, const Requests& requests, const Record& record);
  void answered(std::uint32_t call, const Record& answer);
  void failed(std::uint32_t call, Errc code);
  void continued(std::uint32_t call);
  /// What a handler's own requests count under: nothing waits for what came before the constructor.
  Work work_of(int process, const Request& request);

  static std::vector<std::byte> answer_to(const Request& call);
  void close(Totals& totals);

 private:
  /// One object on one process.
  struct Place {
    bool constructed = false, closed = false, ended = false;
    std::uint32_t first_counted = 0;        ///< the first request after its constructor
    std::uint64_t barrier = 0;              ///< at its constructor
    std::map<int, std::uint32_t> latest{};  ///< by origin
    /// By origin and its view: what it has sent within its window before the constructor.
    std::map<std::pair<int, std::uint64_t>, std::uint64_t> early_charge{};
  };
  struct End {
    int witness;
    std::uint64_t view;
  };

  Place& place(int process, int object) { return places_[{process, object}]; }
  std::span<const int> members_seen_by(int process);
  void check_limit(const Request& request, int target);
  void check_not_ended(int process, int object, const char* what);
  Request& end_call(std::uint32_t number);
  void check_handled(const Request& request, int process);

  World& world_;
  Audit& audit_;
  std::deque<Request> requests_;
  std::map<std::pair<int, int>, Place> places_;
  std::map<int, std::vector<End>> ends_;  // by object
};

}  // namespace skipring::sim::remote
