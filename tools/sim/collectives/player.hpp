#pragma once

#include "script.hpp"

namespace skipring::sim::collectives {

/// One process: it runs the script on a Participant, and checks each answer.
class Player {
 public:
  Player(const Script& script, std::unique_ptr<proto::Participant> participant, int rank,
         bool founder, Totals& totals);

  proto::Participant& participant() { return *participant_; }
  void on_view(std::uint64_t epoch, std::shared_ptr<const protocol::Layout> layout) {
    left_ = rank_ >= layout->size();
    participant_->on_view(epoch, std::move(layout));
  }
  /// Takes the program's next step, if it has one. It does not go past a meeting at line `met`
  /// or later. `resized`: the job has changed its size, so a local part may rightly be empty.
  bool step(std::size_t met, bool resized);

  /// The lines that the program is done with.
  std::size_t line() const { return finished_ ? SIZE_MAX : line_; }
  bool founder() const { return founder_; }
  bool left() const { return left_; }
  bool finished() const { return finished_; }
  /// What ended the program early.
  const std::optional<proto::Fault>& fault() const { return fault_; }

 private:
  void begin(const Line& line);
  void check(const Line& line, const proto::Answer& answer, bool resized);
  void check_load(const proto::Answer& answer, bool resized);
  void finish();
  void expect(bool condition, const std::string& what) const;

  const Script& script_;
  const int rank_;
  const bool founder_;
  Totals& totals_;
  std::unique_ptr<proto::Participant> participant_;

  std::size_t line_ = 0;
  bool in_call_ = false;
  bool loaded_ = false;
  bool finished_ = false;
  bool left_ = false;
  std::optional<int> preparing_for_;
  int prepares_ = 0;
  Values data_;
  Values model_;
  std::optional<proto::Fault> fault_;
};

}  // namespace skipring::sim::collectives
