// What a save consists of. docs/saving.md has the bytes. A change to any of these structs, or to
// those inside them, is a new version of the format.
#pragma once

#include "features/best/entry.hpp"
#include "features/pool/saver.hpp"

#include <array>

namespace skipring::features::saves {

using wire::Slice;

inline constexpr std::uint32_t format_version = 1;

/// Later saves compare greater.
struct SaveId {
  std::uint64_t job = 0;  ///< counts the starts
  std::uint64_t view = 0;
  std::uint64_t number = 0;
  SKIPRING_FIELDS(job, view, number)
  auto operator<=>(const SaveId&) const = default;
};

/// A file in the folder of a save.
struct File {
  std::string name;
  std::uint64_t checksum = 0;
  SKIPRING_FIELDS(name, checksum)
};

/// How often each pool has been run.
using RunCounts = std::vector<std::pair<std::string, std::uint64_t>>;

struct SavedCheckpoint {
  std::uint64_t version = 0;
  RunCounts runs{};  ///< before it
  File global{};
  std::vector<File> locals{};  ///< by rank; none, or all
  SKIPRING_FIELDS(version, runs, global, locals)
};

/// One rank's part of an open run: the body of a file.
struct Jobs {
  std::vector<pool::Parcel> parcels{};
  std::vector<Slice> totals{};
  std::vector<std::pair<pool::Version, std::vector<pool::Parcel>>> loans{};
  SKIPRING_FIELDS(parcels, totals, loans)
};

struct JobsFile {
  File file;
  std::vector<pool::Version> recalled{};  ///< the loans that are in no other file
  SKIPRING_FIELDS(file, recalled)
};

/// A run that has ended has totals, and one that is open has files.
struct SavedRun {
  pool::RunLabel label;
  std::vector<Slice> totals{};
  std::vector<JobsFile> files{};
  SKIPRING_FIELDS(label, totals, files)
};

/// The name of a Best, and its type and goal.
using BestTypes = std::vector<std::pair<std::string, std::string>>;
using BestEntries = std::vector<std::pair<objects::ObjectId, best::Entry>>;

struct Manifest {
  BestTypes best_types{};
  BestEntries entries{};
  std::optional<SavedCheckpoint> checkpoint{};
  std::vector<SavedRun> runs{};
  SKIPRING_FIELDS(best_types, entries, checkpoint, runs)

  std::vector<const File*> files() const;
};

/// A sound file of a version that this library cannot read.
class OtherVersion : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Precedes the body of every file.
struct Head {
  std::array<std::byte, 32> bytes;
  std::uint64_t checksum;  ///< of the body
};
Head head_for(wire::Bytes body);

struct Unsealed {
  Slice body;
  std::uint64_t checksum;
};
/// Throws wire::Malformed or OtherVersion.
Unsealed unseal(const Slice& file);
/// Throws wire::Malformed.
Manifest decode_manifest(const Slice& body);

}  // namespace skipring::features::saves
