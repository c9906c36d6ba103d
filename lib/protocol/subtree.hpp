// What a rank keeps about its children in a tree.
#pragma once

#include "protocol/records.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace skipring::protocol {

inline std::size_t index_of_child(const std::vector<int>& children, int process) {
  const auto found = std::ranges::find(children, process);
  if (found == children.end()) {
    throw wire::Malformed("an answer came from process " + std::to_string(process) +
                          ", which was not asked");
  }
  return static_cast<std::size_t>(found - children.begin());
}

/// The children that have yet to answer.
class Awaited {
 public:
  explicit Awaited(std::size_t children = 0) : missing_(children), answered_(children, no) {}

  bool complete() const { return missing_ == 0; }
  std::size_t first_missing() const { return answered_.find(no); }
  void answer(std::size_t child) {
    if (std::exchange(answered_[child], yes) == yes) throw wire::Malformed("an answer came twice");
    --missing_;
  }

 private:
  static constexpr char no = 0, yes = 1;
  std::size_t missing_;
  std::string answered_;  // a string, because a short one needs no allocation
};

/// How far the children's subtrees have acknowledged one stream.
class Acks {
 public:
  Acks(const std::vector<int>& children, std::uint64_t start)
      : children_(&children), progress_(children.size(), {start, start}) {}

  const std::vector<int>& children() const { return *children_; }
  void update(int process, Progress progress) {
    progress_[index_of_child(*children_, process)] = progress;
  }

  /// The least of `own` and all children.
  Progress with(Progress own) const {
    for (const Progress& child : progress_) {
      own.delivered = std::min(own.delivered, child.delivered);
      own.credited = std::min(own.credited, child.credited);
    }
    return own;
  }

  /// The child to ask about a stream that is stuck, or -1 if there is none.
  int slowest(Subject::Kind kind) const {
    const auto field = kind == Subject::Kind::credit ? &Progress::credited : &Progress::delivered;
    const auto least = std::ranges::min_element(progress_, {}, field);
    return least == progress_.end() ? -1 : (*children_)[least - progress_.begin()];
  }

 private:
  const std::vector<int>* children_;
  std::vector<Progress> progress_;
};

}  // namespace skipring::protocol
