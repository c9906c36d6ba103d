// Polls: each is answered once by every member of its view, and all survivors or none learn the
// largest answer.
#pragma once

#include "../scenario.hpp"

namespace skipring::sim {

class PollScenario final : public Scenario {
 public:
  explicit PollScenario(World& world) : world_(world), audit_(world.audit) {}

  std::unique_ptr<Actor> actor_for(int process) override;
  void close(Totals& totals) override;

 private:
  class Poller;
  struct Poll {
    int asker = 0;  ///< a process
    std::size_t size = 0;
    Work work{};
    std::uint64_t view = 0;                 ///< in which it was answered, or else asked
    std::map<int, std::int64_t> answers{};  ///< by process
    std::optional<std::int64_t> result{};
    std::set<int> informed{};
  };

  wire::Slice asked(int process, Work work);
  std::int64_t answered(int process, const wire::Slice& question);
  void learnt(int process, const wire::Slice& question, std::int64_t result);
  std::uint32_t number_of(int process, const wire::Slice& question);

  World& world_;
  Audit& audit_;
  std::vector<Poll> polls_;
};

}  // namespace skipring::sim
