#pragma once

#include "runtime/helpers.hpp"

#include <map>

namespace test {

/// One process of a job that keeps a replicated ledger under constant proposals and broadcasts
/// while its members change. It checks V1 to V3 and V5 as it goes, and compares the members at the
/// end. A "process" is named by its rank in MPI_COMM_WORLD, which no replacement shares.
class Replica {
 public:
  /// The replicated state.
  struct Ledger {
    std::uint64_t history = 0;  ///< a hash of every approval and view, in order
    std::uint64_t approvals = 0;
    std::uint64_t epoch = 0;
    int departures = 0;
    std::array<int, 32> approvals_of_process{};
  };

  /// Where a scenario may kill or stop this process. They run inside the callbacks of those names.
  struct Hooks {
    skipring::Task judge = [] {};
    std::function<void(const skipring::Decision&)> on_decision = [](const auto&) {};
    std::function<void(const skipring::View&)> on_view = [](const auto&) {};
    skipring::Task save_state = [] {};
    skipring::Task load_state = [] {};
  };

  Replica(skipring::Options options, Hooks hooks);

  skipring::Service& service() { return *service_; }
  Ledger ledger() const;
  /// Whether this process began as a spare.
  bool joined() const { return joined_; }

  /// Proposes, broadcasts and reads until `done`, and for a few steps more.
  void work_until(const std::function<bool()>& done);
  /// Collective. Compares the members' ledgers and inboxes; the lowest prints the last view.
  void compare();

 private:
  struct Stream {
    int first, next;
  };

  void learn(const skipring::Decision& decision);
  void learn(const skipring::View& view);
  void step();
  void read(const skipring::Message& message);

  const int process_ = rank();
  Hooks hooks_;

  mutable std::mutex mutex_;  // guards what the callbacks write: from here to `joined_`
  Ledger ledger_;
  std::vector<int> members_;
  std::map<skipring::ProposalId, std::string> outcomes_;
  bool joined_ = false;

  int sent_ = 0, approved_ = 0;
  std::map<int, Stream> streams_;  // by sending process

  std::optional<skipring::Service> service_;  // last: its callbacks use all of the above
};

/// "0 1 3"
std::string listed(const std::vector<int>& ranks);

}  // namespace test
