#include "features/saves/archive.hpp"

#include "wire/checksum.hpp"

#include <charconv>
#include <set>
#include <system_error>

namespace skipring::features::saves {
namespace {

constexpr const char* manifest_name = "manifest";
constexpr std::string_view provisional = ".partial";
constexpr std::string_view discarded = ".old";

std::string provisional_folder_of(SaveId id) { return Archive::folder_of(id).append(provisional); }

/// None for whatever else is in the directory.
std::optional<SaveId> id_of_folder(std::string_view folder) {
  if (folder.ends_with(provisional) || folder.ends_with(discarded)) {
    folder = folder.substr(0, folder.rfind('.'));
  }
  SaveId id;
  std::size_t at = 0;
  for (std::uint64_t* part : {&id.job, &id.view, &id.number}) {
    at = folder.find('-', at);
    if (at++ == std::string_view::npos) return std::nullopt;
    std::from_chars(folder.data() + at, folder.data() + folder.size(), *part);
  }
  return Archive::folder_of(id) == folder && id.job < UINT32_MAX ? std::optional(id) : std::nullopt;
}

template <class Read>
auto reading(SaveId id, const std::string& name, Read read) {
  const auto path = [&] { return Archive::folder_of(id) + "/" + name; };
  try {
    return read();
  } catch (const wire::Malformed& error) {
    throw Damaged(path() + ": " + error.what());
  } catch (const std::system_error& error) {
    throw Damaged(path() + ": " + error.code().message());
  } catch (const OtherVersion& error) {
    throw OtherVersion(path() + " " + error.what());
  }
}

Jobs jobs_of(const pool::Snapshot& account) {
  Jobs jobs;
  for (const auto& [id, parcel] : account.parcels) jobs.parcels.push_back(parcel);
  for (const auto& [worker, total] : account.totals) jobs.totals.push_back(total);
  for (const auto& [number, loan] : account.loans) jobs.loans.emplace_back(number, loan.parcels);
  return jobs;
}

std::string name_of_jobs(const pool::RunLabel& label, int rank) {
  return "jobs-" + std::to_string(wire::checksum(label.pool.data(), label.pool.size())) + "-" +
         std::to_string(label.index) + "-" + std::to_string(rank);
}

}  // namespace

std::string Archive::folder_of(SaveId id) {
  const auto padded = [](std::uint64_t number, std::size_t digits) {
    const std::string text = std::to_string(number);
    return '-' + std::string(digits - std::min(digits, text.size()), '0') + text;
  };
  return "save" + padded(id.job, 4) + padded(id.view, 4) + padded(id.number, 8);
}

std::vector<SaveId> Archive::saves() const {
  std::vector<SaveId> ids;
  for (const std::string& folder : disk_.list("")) {
    const auto id = id_of_folder(folder);
    if (id && folder == folder_of(*id)) ids.push_back(*id);
  }
  std::ranges::sort(ids, std::greater());
  return ids;
}

std::uint64_t Archive::next_job() const {
  std::uint64_t last = 0;
  for (const std::string& folder : disk_.list("")) {
    if (const auto id = id_of_folder(folder)) last = std::max(last, id->job);
  }
  return last + 1;
}

Manifest Archive::manifest(SaveId id) const {
  return reading(id, manifest_name, [&] {
    return decode_manifest(unseal(disk_.read(folder_of(id), manifest_name)).body);
  });
}

Slice Archive::read(SaveId id, const File& file) const {
  return reading(id, file.name, [&] {
    Unsealed found = unseal(disk_.read(folder_of(id), file.name));
    if (found.checksum != file.checksum) throw wire::Malformed("it belongs to another save");
    return std::move(found.body);
  });
}

void Archive::check(SaveId id, const Manifest& manifest, int reader, int readers) const {
  auto is_own = [&, next = std::int64_t{0}]() mutable { return next++ % readers == reader; };
  if (const auto& checkpoint = manifest.checkpoint) {
    if (is_own()) read(id, checkpoint->global);
    for (const File& local : checkpoint->locals) {
      if (is_own()) read(id, local);
    }
  }
  for (const SavedRun& run : manifest.runs) {
    for (const JobsFile& file : run.files) {
      pool::Share unused;
      if (is_own()) add_jobs(id, file, unused);
    }
  }
}

void Archive::add_jobs(SaveId id, const JobsFile& file, pool::Share& share) const {
  const Slice body = read(id, file.file);
  Jobs jobs = reading(id, file.file.name, [&] { return wire::decode<Jobs>(body); });
  for (auto& [number, parcels] : jobs.loans) {
    if (std::ranges::count(file.recalled, number) == 0) continue;
    std::ranges::move(parcels, std::back_inserter(share.parcels));
  }
  std::ranges::move(jobs.parcels, std::back_inserter(share.parcels));
  for (const Slice& total : jobs.totals) share.totals.push_back(wire::compact(total));
}

File Archive::put(SaveId id, std::string name, wire::Bytes body) {
  const Head head = head_for(body);
  disk_.write(provisional_folder_of(id), name, head.bytes, body);
  return {std::move(name), head.checksum};
}

Receipt Archive::write(const Draft& draft) {
  Receipt receipt;
  if (draft.global) receipt.global = put(draft.id, "global", draft.global->bytes());
  if (draft.local) {
    receipt.locals.emplace_back(
        draft.rank, put(draft.id, "local-" + std::to_string(draft.rank), draft.local->bytes()));
  }
  for (const auto& [label, account] : draft.excerpts) {
    WrittenJobs& written =
        receipt.jobs.emplace_back(WrittenJobs{.label = label,
                                              .file = put(draft.id, name_of_jobs(label, draft.rank),
                                                          wire::encode(jobs_of(account)).bytes()),
                                              .process = account.process,
                                              .borrowed = account.borrowed});
    for (const auto& [number, loan] : account.loans) written.loans.emplace_back(number, loan.thief);
  }
  return receipt;
}

/// The newest first. Other jobs' saves may be damaged, or lead somewhere that this job has not.
std::vector<SaveId> Archive::lineage(SaveId last, std::optional<SaveId> origin) const {
  std::vector<SaveId> ids = saves();
  std::erase_if(ids, [&](SaveId id) { return id > last || (id.job != last.job && id != origin); });
  return ids;
}

void Archive::commit(SaveId id, Manifest manifest, std::optional<SaveId> origin, const Warn& warn) {
  for (const SaveId earlier : lineage(id, origin)) {
    try {
      carry_over(earlier, id, manifest);
      break;
    } catch (const Damaged& damage) {
      warn(damage.what());
    }
  }
  put(id, manifest_name, wire::encode(manifest).bytes());

  // A rank that has been excluded may not know it yet, and its successor prunes.
  std::vector<std::string> present = disk_.list(provisional_folder_of(id));
  std::ranges::sort(present);
  for (const File* file : manifest.files()) {
    if (std::ranges::binary_search(present, file->name)) continue;
    throw Damaged(provisional_folder_of(id) + "/" + file->name + " has gone");
  }
  disk_.rename(provisional_folder_of(id), folder_of(id));
}

void Archive::carry_over(SaveId from, SaveId to, Manifest& manifest) {
  const auto copy = [&](const File& file) { put(to, file.name, read(from, file).bytes()); };
  Manifest earlier = this->manifest(from);
  if (!manifest.checkpoint && earlier.checkpoint) {
    copy(earlier.checkpoint->global);
    std::ranges::for_each(earlier.checkpoint->locals, copy);
    manifest.checkpoint = std::move(earlier.checkpoint);
  }
  std::set<std::pair<std::string, std::uint64_t>> present;
  for (const SavedRun& run : manifest.runs) present.insert(run.label.key());
  for (SavedRun& run : earlier.runs) {
    if (present.contains(run.label.key())) continue;
    std::ranges::for_each(run.files, copy, &JobsFile::file);
    manifest.runs.push_back(std::move(run));
  }
}

void Archive::prune(SaveId id, std::optional<SaveId> origin) {
  std::vector<SaveId> kept = lineage(id, origin);
  kept.resize(std::min<std::size_t>(kept.size(), 2));
  if (kept.empty() || kept.front().job != id.job) kept = saves();
  if (origin) kept.push_back(*origin);
  std::vector<std::string> folders = disk_.list("");
  std::ranges::partition(folders,
                         [](const std::string& name) { return name.ends_with(discarded); });
  for (const std::string& folder : folders) {
    const auto other = id_of_folder(folder);
    if (!other || *other > id || std::ranges::count(kept, folder, folder_of) > 0) continue;
    // Half removed, it could otherwise have or get a final name.
    const std::string old = folder_of(*other).append(discarded);
    if (folder != old) disk_.rename(folder, old);
    disk_.remove(old);
  }
}

}  // namespace skipring::features::saves
