#include "features/pool/recovery.hpp"

namespace skipring::features::pool {

void Recovery::restart() {
  const Peers& peers = channel_.peers;
  stage_ = basis_ ? Stage::reporting : Stage::starting;
  reports_.await(peers);
  ready_.await(peers);
  summaries_.clear();
  inheritance_ = {};
  estates_.clear();
  journal_.suspend();
  if (!basis_) return;

  summarize(peers.process, journal_.own());
  for (const auto& [process, copy] : journal_.copies()) {
    if (peers.layout->rank_of(process) < 0) summarize(process, copy);
  }
}

void Recovery::start(const Share& share) {
  for (const Parcel& parcel : share.parcels) inherit(parcel);
  // Workers count from 0, and the totals of an earlier job from -1.
  for (int index = 0; const Slice& total : share.totals) {
    inheritance_.totals[{channel_.peers.process, --index}] = total;
  }
  on_plan({});
}

void Recovery::summarize(int process, const Account& account) {
  Summary& summary =
      summaries_.emplace_back(Summary{process, channel_.peers.process, account.version});
  for (const auto& [number, loan] : account.loans) summary.loans.emplace_back(number, loan.thief);
  summary.borrowed.assign(account.borrowed.begin(), account.borrowed.end());
}

void Recovery::on_report(int from, message::Report report) {
  reports_.answer(from);
  std::ranges::move(report.summaries, std::back_inserter(summaries_));
}

void Recovery::advance() {
  const Peers& peers = channel_.peers;
  if (stage_ == Stage::reporting && reports_.complete()) {
    stage_ = Stage::reported;
    if (peers.is_root()) {
      channel_.broadcast(plan());
    } else {
      channel_.send(peers.tree.parent, message::Report{std::move(summaries_)});
    }
    summaries_ = {};
  }
  if (stage_ == Stage::copying && ready_.complete() && journal_.awaited_keeper() < 0) {
    stage_ = Stage::ready;
    if (peers.is_root()) {
      channel_.broadcast(message::Resume{});
    } else {
      channel_.send(peers.tree.parent, message::Ready{});
    }
  }
}

// A loan is secured before its thief hears of it, and settled only once the thief has secured it.
// So whichever copies count, its jobs are in the thief's, or in the victim's loans, or in both.
message::Body Recovery::plan() const {
  std::map<int, const Summary*> newest;
  for (const Summary& summary : summaries_) {
    const Summary*& known = newest[summary.process];
    if (known == nullptr || summary.version > known->version) known = &summary;
  }
  for (const int rank : basis_->members()) {
    if (newest.contains(basis_->process_of(rank))) continue;
    const Fault loss{Errc::rank_lost, "rank " + std::to_string(rank) +
                                          " has died together with the ranks that kept copies of "
                                          "its work, so no exact total can be given"};
    return message::End{{.fault = loss}};
  }

  message::Plan plan;
  for (const auto& [process, summary] : newest) {
    if (summary->holder != process) plan.heirs.emplace_back(process, summary->holder);
    for (const auto& [number, thief] : summary->loans) {
      const LoanId loan{process, number};
      if (!has_borrowed(newest.at(thief)->borrowed, loan)) plan.recalled.push_back(loan);
    }
  }
  return plan;
}

void Recovery::on_plan(const message::Plan& plan) {
  const Peers& peers = channel_.peers;
  recall(peers.process, journal_.own(), plan);
  for (const auto& [process, heir] : plan.heirs) {
    if (heir != peers.process) continue;
    const Account& estate = journal_.copies().at(process);
    std::uint64_t jobs = 0;
    for (const auto& [id, parcel] : estate.parcels) {
      inherit(parcel);
      jobs += parcel.count;
    }
    recall(process, estate, plan);
    inheritance_.totals.insert(estate.totals.begin(), estate.totals.end());
    estates_.emplace_back(basis_->rank_of(process), jobs);
  }
  journal_.prepare(inheritance_);
  stage_ = Stage::copying;
}

void Recovery::recall(int process, const Account& account, const message::Plan& plan) {
  for (const auto& [number, loan] : account.loans) {
    if (!std::ranges::binary_search(plan.recalled, LoanId{process, number})) continue;
    for (const Parcel& parcel : loan.parcels) inherit(parcel);
  }
}

std::map<ParcelId, Parcel> Recovery::on_resume() {
  if (stage_ != Stage::ready) throw wire::Malformed("a pool has resumed without this rank");
  stage_ = Stage::over;
  basis_ = channel_.peers.layout;
  journal_.resume(inheritance_);
  for (const auto& [rank, jobs] : estates_) {
    channel_.peers.counts.jobs_run_again += jobs;
    channel_.note("inherited", jobs, rank);
  }
  return std::exchange(inheritance_, {}).parcels;
}

int Recovery::awaited() const {
  if (stage_ == Stage::starting) return -1;
  if (stage_ == Stage::copying && journal_.awaited_keeper() >= 0) return journal_.awaited_keeper();
  const Children& children = stage_ < Stage::copying ? reports_ : ready_;
  return children.awaited(channel_.peers, stage_ == Stage::reported || stage_ == Stage::ready);
}

}  // namespace skipring::features::pool
