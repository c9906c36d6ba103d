// Tells a process to which some other is silent whether the fault may be its own: it pings a jury,
// and is in touch only while most of that answers. The jury is the whole roster, or in a large job
// a sample that grows for as long as it does not decide.
#pragma once

#include "protocol/views/messages.hpp"

namespace skipring::protocol {

/// Whether `count` of the roster's processes are a majority (V4).
inline bool is_majority(std::size_t count, bool with_first, const Layout& layout) {
  const std::size_t all = layout.processes().size();
  return 2 * count > all || (2 * count == all && with_first);
}

class Jury {
 public:
  /// `patience` is the failure timeout in beats.
  Jury(Context& context, std::int64_t patience) : context_(context), patience_(patience) {}

  void heard_from(int process) {
    if (const auto juror = jurors_.find(process); juror != jurors_.end()) juror->second = {true};
  }
  /// Once a beat: whether enough have been heard since this was last true.
  bool concurs(const std::set<int>& suspects);
  /// Once a beat, while there is doubt. Suspects are left out, so that they find silence.
  void ask(const std::set<int>& suspects);
  void dismiss();

  /// How few processes can be reached, once no majority could for two failure timeouts.
  std::optional<std::size_t> isolation() const;

 private:
  struct Juror {
    bool heard = false;
    bool asked = false;  ///< and has not answered: links lose nothing, so once is enough
  };

  bool is_everyone() const;
  void seat(std::size_t count);

  Context& context_;
  std::int64_t patience_;
  std::map<int, Juror> jurors_;
  std::size_t votes_ = 0;  // this process's too
  std::int64_t beats_in_vain_ = 0;
};

}  // namespace skipring::protocol
