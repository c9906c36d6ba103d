#include "features/saves/assembly.hpp"

namespace skipring::features::saves {
namespace {

using Accounts = std::map<int, const WrittenJobs*>;  // by process

SavedRun run_of(const Accounts& accounts) {
  SavedRun run{accounts.begin()->second->label};
  for (const auto& [process, written] : accounts) {
    JobsFile& file = run.files.emplace_back(JobsFile{written->file});
    for (const auto& [number, thief] : written->loans) {
      const std::vector<pool::LoanId>& borrowed = accounts.at(thief)->borrowed;
      if (!pool::has_borrowed(borrowed, {process, number})) file.recalled.push_back(number);
    }
  }
  return run;
}

}  // namespace

void merge(Receipt& receipt, Receipt more) {
  if (!receipt.failure) receipt.failure = std::move(more.failure);
  if (!receipt.global) receipt.global = std::move(more.global);
  std::ranges::move(more.locals, std::back_inserter(receipt.locals));
  std::ranges::move(more.jobs, std::back_inserter(receipt.jobs));
}

std::optional<SavedCheckpoint> whole_checkpoint(const Milestone& milestone,
                                                const Receipt& receipt) {
  if (!receipt.global || std::ssize(receipt.locals) != milestone.owners) return std::nullopt;
  SavedCheckpoint checkpoint{milestone.version, milestone.runs, *receipt.global,
                             std::vector<File>(receipt.locals.size())};
  for (const auto& [rank, file] : receipt.locals) checkpoint.locals.at(rank) = file;
  return checkpoint;
}

std::vector<SavedRun> whole_runs(const Receipt& receipt, std::size_t members) {
  std::map<std::pair<std::string, std::uint64_t>, Accounts> by_run;
  for (const WrittenJobs& jobs : receipt.jobs) by_run[jobs.label.key()][jobs.process] = &jobs;
  std::vector<SavedRun> runs;
  for (const auto& [key, accounts] : by_run) {
    if (accounts.size() == members) runs.push_back(run_of(accounts));
  }
  return runs;
}

}  // namespace skipring::features::saves
