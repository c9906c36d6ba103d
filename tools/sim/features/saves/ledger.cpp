#include "ledger.hpp"

namespace skipring::sim::saves {

using features::saves::Archive;
using features::saves::BestEntries;

Tree::Tree(Random& random, std::uint64_t number)
    : label{random.one_in(2) ? "one" : "other", number, "", 0},
      best(features::best::id_of_best(2 * number)),
      jobs_left_(random.one_of({0, 10, 60, 60, 250})) {
  for (int count = random.one_of({0, 1, 1, 1, 1, 5, 30}); count > 0; --count) {
    roots.push_back(add_job(none));
  }
}

Job Tree::add_job(std::uint64_t parent) {
  parents_.push_back(parent);
  return parents_.size() - 1;
}

pool::Execution Tree::execute(Job job, Random& random) {
  pool::Execution execution{.added = executions_.size()};
  for (int count = random.one_of({0, 1, 2, 2, 3, 12}); count > 0 && jobs_left_-- > 0; --count) {
    execution.children.emplace_back(add_job(execution.added), random.below(3));
  }
  executions_.push_back(job);
  return execution;
}

std::string Tree::flaw(const Total& total, const std::vector<Job>* waiting,
                       const features::best::Entry* entry) const {
  std::vector<bool> counts(executions_.size());
  std::vector<int> copies(parents_.size());
  for (const std::uint64_t execution : total) {
    ++copies[executions_.at(execution)];
    counts[execution] = true;
    if (entry == nullptr || entry->key > offer_of(execution)) {
      return text_of("job ", executions_[execution], " counts, and its offer is lost");
    }
  }
  for (std::size_t i = 0; waiting != nullptr && i < waiting->size(); ++i)
    ++copies.at((*waiting)[i]);
  for (Job job = 0; job < parents_.size(); ++job) {
    const int due = parents_[job] == none || counts[parents_[job]] ? 1 : 0;
    if (copies[job] > due || (copies[job] < due && waiting != nullptr)) {
      return text_of("job ", job, " is there ", copies[job], " times, not ", due);
    }
  }
  return {};
}

Ledger::Ledger(Random& random) {
  for (int count = random.between(1, 3); count > 0; --count)
    trees.emplace_back(random, trees.size());
}

wire::Slice Ledger::part_of(std::uint64_t job, std::uint64_t version, int rank) {
  return wire::encode(std::pair(job, std::pair(version, rank)));
}

Contents Ledger::check(SaveId id, const Audit& audit) {
  const Archive archive(disk);
  const features::saves::Manifest manifest = archive.manifest(id);
  const std::string name = Archive::folder_of(id);
  Contents contents;
  if (const auto& checkpoint = manifest.checkpoint) {
    contents.version = checkpoint->version;
    const auto job = wire::Reader(archive.read(id, checkpoint->global)).get<std::uint64_t>();
    for (int rank = -1; rank < std::ssize(checkpoint->locals); ++rank) {
      const auto& file = rank < 0 ? checkpoint->global : checkpoint->locals[rank];
      if (archive.read(id, file).text() == part_of(job, checkpoint->version, rank).text()) continue;
      audit.fail(-1, "D2: ", name, " mixes checkpoints");
    }
  }
  for (const features::saves::SavedRun& run : manifest.runs) {
    const Tree& tree = trees.at(run.label.index);
    features::pool::Share share{.totals = run.totals};
    for (const auto& file : run.files) archive.add_jobs(id, file, share);
    Total& total = contents.totals[run.label.index];
    for (const wire::Slice& part : share.totals) {
      std::ranges::copy(wire::decode<Total>(part), std::back_inserter(total));
    }
    std::vector<Job> waiting;
    for (const features::pool::Parcel& parcel : share.parcels) {
      std::ranges::copy(
          parcel.count == 0 ? tree.roots : wire::decode<std::vector<Job>>(parcel.jobs),
          std::back_inserter(waiting));
    }
    const auto entry =
        std::ranges::find(manifest.entries, tree.best, &BestEntries::value_type::first);
    const std::string flaw =
        tree.flaw(total, &waiting, entry == manifest.entries.end() ? nullptr : &entry->second);
    if (!flaw.empty()) audit.fail(-1, "D2: in ", name, ", search ", run.label.index, ": ", flaw);
    std::ranges::sort(total);
    if (run.files.empty()) contents.finished.insert(run.label.index);
  }
  return contents;
}

Contents Ledger::check_newest(const Audit& audit) {
  const std::vector<SaveId> saves = Archive(disk).saves();
  return saves.empty() ? Contents{} : check(saves.front(), audit);
}

}  // namespace skipring::sim::saves
