#include "features/pool/stealing.hpp"

namespace skipring::features::pool {
namespace {

constexpr int random_attempts = 2;
// A lifeline inside a long job passes nothing on, so work could lie still beyond it.
constexpr std::size_t further_lifelines = 32;

}  // namespace

Stealing::Stealing(const Channel& channel, Journal& journal, Crew& crew)
    : channel_(channel),
      journal_(journal),
      crew_(crew),
      random_(0x9e3779b97f4a7c15U * static_cast<std::uint64_t>(channel.peers.process + 1)) {}

void Stealing::on_steal(int from, bool lifeline) {
  thieves_.push_back({from, lifeline, crew_.commits()});
  crew_.renew_demand();
}

void Stealing::on_loot(int from, const message::Loot& loot) {
  Peers& peers = channel_.peers;
  if (loot.lifeline) {
    lifelines_.erase(from);
  } else {
    awaits_answer_ = false;
  }
  attempts_ = 0;
  widen_at_ = never;
  ++peers.counts.steals;
  peers.counts.jobs_stolen += jobs_in(loot.parcels);
  channel_.note("stole", jobs_in(loot.parcels), from);

  Step step{.borrowed = LoanId{peers.layout->process_of(from), loot.loan}};
  for (const Parcel& parcel : loot.parcels) {
    crew_.add(step.added.emplace_back(journal_.make_id(), parcel).first, parcel);
  }
  crew_.renew_demand();
  held_.push_back({from, journal_.record(std::move(step)), message::Receipt{loot.loan}});
}

void Stealing::advance(Time now) {
  serve_thieves();
  journal_.flush();
  std::erase_if(held_, [this](const Held& held) {
    if (!journal_.may_tell(held.rank, held.step)) return false;
    channel_.send(held.rank, held.body);
    return true;
  });
  steal(now);
}

void Stealing::serve_thieves() {
  Peers& peers = channel_.peers;
  auto thief = thieves_.begin();
  for (; thief != thieves_.end() && crew_.has_surplus(); ++thief) {
    const auto shares = static_cast<std::size_t>(thieves_.end() - thief) + 1;
    const Version loan = journal_.record(
        {.removed = crew_.take_share(shares), .lent_to = peers.layout->process_of(thief->rank)});
    const std::vector<Parcel>& parcels = journal_.own().loans.at(loan).parcels;
    held_.push_back({thief->rank, loan, message::Loot{loan, thief->lifeline, parcels}});
    peers.counts.jobs_given += jobs_in(parcels);
    channel_.note("gave", jobs_in(parcels), thief->rank);
    crew_.renew_demand();
  }
  thieves_.erase(thieves_.begin(), thief);

  // The workers get one chance to commit before a thief is sent away.
  const bool may_find_more = crew_.is_busy() && !crew_.is_halted() && !peers.leaving;
  std::erase_if(thieves_, [&](const Thief& waiting) {
    if (waiting.lifeline || (may_find_more && waiting.commits == crew_.commits())) return false;
    channel_.send(waiting.rank, message::Refusal{});
    return true;
  });
}

void Stealing::steal(Time now) {
  const std::size_t size = channel_.peers.layout->members().size();
  if (!crew_.is_hungry() || size == 1) {
    if (widen_at_ != never) attempts_ = 0;
    widen_at_ = never;
    return;
  }
  if (awaits_answer_) return;
  // Among three ranks, all others are lifelines.
  if (size > 3 && attempts_ < random_attempts) {
    ++attempts_;
    awaits_answer_ = true;
    random_ = random_ * 6364136223846793005U + 1442695040888963407U;
    request(1 + (random_ >> 33) % (size - 1), false);
  } else if (attempts_ <= random_attempts) {
    attempts_ = random_attempts + 1;
    for (std::size_t offset = 1; offset < size; offset *= 2) request(offset, true);
    if (size > 3) widen_at_ = now + 8 * channel_.peers.patience;
  } else if (now >= widen_at_) {
    widen_at_ = never;
    for (std::size_t i = 1; i <= further_lifelines; ++i) {
      request(std::max<std::size_t>(i * size / (further_lifelines + 1), 1), true);
    }
  }
}

void Stealing::request(std::size_t offset, bool lifeline) {
  Peers& peers = channel_.peers;
  const std::vector<int>& members = peers.layout->members();
  const auto own = static_cast<std::size_t>(peers.layout->index_of(peers.process));
  const int victim = members[(own + offset) % members.size()];
  if (lifeline && !lifelines_.insert(victim).second) return;
  ++peers.counts.steal_attempts;
  channel_.send(victim, message::Steal{lifeline});
}

}  // namespace skipring::features::pool
