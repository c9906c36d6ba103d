#include "features/saves/binding/opening.hpp"

#include "wire/checksum.hpp"

namespace skipring::features::saves {
namespace {

using runtime::Founders;

/// Collective: what `step` gives in the first process.
std::uint64_t from_first(const Founders& founders, const std::function<std::uint64_t()>& step) {
  return founders.together([&] { return founders.process == 0 ? step() : 0; }).front();
}

std::string agreed_path(const Founders& founders, const std::filesystem::path& given) {
  std::string path;
  const std::vector<std::uint64_t> sums = founders.together([&] {
    std::error_code error;
    // The separator makes "saves" and "saves/" alike.
    path = (weakly_canonical(absolute(given), error) / "").parent_path();
    if (error) {
      throw Error(Errc::invalid_argument, "Options::save_directory \"" + given.string() +
                                              "\" cannot be reached: " + error.message());
    }
    return wire::checksum(path.data(), path.size());
  });
  const auto other = std::ranges::find_if(sums, [&](std::uint64_t sum) { return sum != sums[0]; });
  if (other == sums.end()) return path;
  throw Error(Errc::mismatch, "Options::save_directory differs between rank 0 and rank " +
                                  std::to_string(other - sums.begin()) + ", and is \"" + path +
                                  "\" here: make it the same on all ranks");
}

/// Collective. None if the save is damaged, which one process then says.
std::optional<Manifest> sound_manifest(const Founders& founders, const Archive& archive, SaveId id,
                                       const std::string& directory, const observe::Log& log) {
  Manifest manifest;
  std::string damage;
  const std::vector<std::uint64_t> damaged = founders.together([&] {
    try {
      manifest = archive.manifest(id);
      archive.check(id, manifest, founders.process, founders.count);
      return 0;
    } catch (const Damaged& error) {
      damage = error.what();
      return 1;
    } catch (const OtherVersion& error) {
      throw Error(Errc::unsupported, "in \"" + directory + "\", " + error.what());
    }
  });
  const auto finder = std::ranges::find(damaged, std::uint64_t{1});
  if (finder == damaged.end()) return manifest;
  if (finder - damaged.begin() == founders.process) {
    log.write(LogLevel::warn, "a damaged save in \"" + directory + "\" is passed over: " + damage);
    log.flush();
  }
  return std::nullopt;
}

}  // namespace

Outset open_directory(const Founders& founders, const std::filesystem::path& given,
                      std::optional<DirectoryDisk>& disk, const observe::Log& log) {
  Outset outset{.directory = agreed_path(founders, given)};
  const Archive archive(disk.emplace(outset.directory));
  // Only one process lists them: the others' view of a network file system may be out of date.
  std::vector<SaveId> saves;
  outset.job = from_first(founders, [&] {
    disk->claim();
    saves = archive.saves();
    return archive.next_job();
  });
  const auto share = [&] {
    if (founders.process != 0) disk->share();
    return saves.size();
  };
  const std::uint64_t count = founders.together(share).front();

  for (std::size_t i = 0; i < count; ++i) {
    const SaveId id{from_first(founders, [&] { return saves[i].job; }),
                    from_first(founders, [&] { return saves[i].view; }),
                    from_first(founders, [&] { return saves[i].number; })};
    auto manifest = sound_manifest(founders, archive, id, outset.directory, log);
    if (!manifest) continue;
    outset.origin = id;
    outset.manifest = std::move(*manifest);
    if (founders.process == 0) {
      log.write(LogLevel::info, "going on from " + outset.directory + "/" + Archive::folder_of(id));
    }
    return outset;
  }
  if (count == 0) return outset;
  throw Error(Errc::invalid_argument,
              "every save in \"" + outset.directory +
                  "\" is damaged, as the log has it: restore one, or empty the directory to start "
                  "afresh");
}

}  // namespace skipring::features::saves
