// The reader of saves. An input is a kind, and then the body of a manifest or of a file of jobs,
// which gets a sound head, or else a whole file or the name of a folder. The save must be Damaged,
// or readable to its end.
#include "../../../tools/sim/features/saves/memory_disk.hpp"

namespace {

using namespace skipring;
using namespace skipring::features::saves;

/// In a buffer of just its size, so that the sanitizer sees a read beyond it.
Slice file_of(wire::Bytes head, wire::Bytes body) {
  std::vector<std::byte> bytes(head.size() + body.size());
  std::ranges::copy(body, std::ranges::copy(head, bytes.begin()).out);
  return wire::adopt(std::move(bytes));
}

void read_save(std::uint8_t kind, wire::Bytes input) {
  static const SaveId id{1, 0, 1};
  static const std::string folder = Archive::folder_of(id);
  sim::MemoryDisk disk;
  const Archive archive(disk);
  const Head head = head_for(input);
  if (kind == 255) {
    disk.folders[std::string(wire::lend(input).text())];
    if (archive.next_job() == 0 || archive.saves().size() > 1) std::abort();
  } else if (kind % 4 == 1) {
    disk.folders[folder]["jobs"] = file_of(head.bytes, input);
    features::pool::Share share;
    archive.add_jobs(id, {{"jobs", head.checksum}, {0, 1}}, share);
  } else {
    disk.folders[folder]["manifest"] = file_of(kind == 254 ? wire::Bytes() : head.bytes, input);
    const Manifest manifest = archive.manifest(id);
    if (wire::encode(manifest).size() != input.size() && kind != 254) std::abort();
    for (const File* file : manifest.files()) {
      if (file->name.find_first_of("/.") != std::string::npos) std::abort();
    }
    archive.check(id, manifest, 1, 2);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    if (size > 0) read_save(data[0], std::as_bytes(std::span(data, size).subspan(1)));
  } catch (const Damaged&) {       // NOLINT(bugprone-empty-catch): an expected end
  } catch (const OtherVersion&) {  // NOLINT(bugprone-empty-catch): likewise
  }
  return 0;
}
