#include "protocol/views/jury.hpp"

#include <numeric>

namespace skipring::protocol {
namespace {

constexpr std::size_t first_jury = 64;
constexpr std::size_t jury_growth = 8;

}  // namespace

bool Jury::is_everyone() const {
  return jurors_.size() + 1 == context_.links.layout().processes().size();
}

// Steps of the golden ratio sample evenly, whether nodes take their ranks in blocks or in turns.
void Jury::seat(std::size_t count) {
  const Layout& layout = context_.links.layout();
  const std::vector<int>& ring = layout.processes();
  std::size_t step = ring.size() * 618 / 1000;
  while (std::gcd(step, ring.size()) != 1) ++step;
  std::size_t index = layout.index_of(context_.links.process());
  for (count = std::min(count, ring.size() - 1); count > 0; --count) {
    index = (index + step) % ring.size();
    jurors_.try_emplace(ring[index]);
  }
  beats_in_vain_ = 0;
}

bool Jury::concurs(const std::set<int>& suspects) {
  if (jurors_.empty()) return false;
  const Layout& layout = context_.links.layout();
  const int first = layout.processes().front();
  bool with_first = first == context_.links.process();
  votes_ = 1;
  for (const auto& [process, juror] : jurors_) {
    if (!juror.heard || suspects.contains(process)) continue;
    ++votes_;
    with_first |= process == first;
  }
  // A sample may flatter a minority, so it has to be clear.
  if (is_everyone() ? is_majority(votes_, with_first, layout) : 3 * votes_ > 2 * jurors_.size()) {
    for (auto& [process, juror] : jurors_) juror.heard = false;
    beats_in_vain_ = 0;
    return true;
  }
  if (++beats_in_vain_ > patience_ / 4 && !is_everyone()) seat(jury_growth * jurors_.size());
  return false;
}

void Jury::ask(const std::set<int>& suspects) {
  if (jurors_.empty()) seat(first_jury);
  for (auto& [process, juror] : jurors_) {
    if (suspects.contains(process) || std::exchange(juror.asked, true)) continue;
    send_message(context_, process, encode_message(RosterMessage::ping));
  }
}

void Jury::dismiss() {
  jurors_.clear();
  beats_in_vain_ = 0;
}

std::optional<std::size_t> Jury::isolation() const {
  return beats_in_vain_ > 2 * patience_ ? std::optional(votes_) : std::nullopt;
}

}  // namespace skipring::protocol
