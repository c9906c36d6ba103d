#include "features/saves/format.hpp"

#include "wire/checksum.hpp"

namespace skipring::features::saves {
namespace {

constexpr std::string_view save_magic = "SKRSAVE\n";

std::uint32_t check_of_head(wire::Bytes checked) {
  return static_cast<std::uint32_t>(wire::checksum(checked.data(), checked.size()));
}

// So that no manifest leads out of its folder.
void check_name(const File& file) {
  if (file.name.empty() ||
      file.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    throw wire::Malformed("it names an impossible file");
  }
}

}  // namespace

std::vector<const File*> Manifest::files() const {
  std::vector<const File*> all;
  if (checkpoint) {
    all.push_back(&checkpoint->global);
    for (const File& local : checkpoint->locals) all.push_back(&local);
  }
  for (const SavedRun& run : runs) {
    for (const JobsFile& jobs : run.files) all.push_back(&jobs.file);
  }
  return all;
}

Head head_for(wire::Bytes body) {
  Head head{.bytes = {}, .checksum = wire::checksum(body.data(), body.size())};
  wire::Writer writer;
  writer.put_raw(wire::bytes_of(save_magic));
  writer.put(format_version);
  writer.put(std::uint64_t{body.size()});
  writer.put(head.checksum);
  writer.put(check_of_head(writer.bytes()));
  std::memcpy(head.bytes.data(), writer.data(), head.bytes.size());
  return head;
}

Unsealed unseal(const Slice& file) {
  if (file.size() < sizeof(Head::bytes)) throw wire::Malformed("it is cut short");
  wire::Reader reader(file);
  const bool has_magic =
      std::ranges::equal(reader.get_raw(save_magic.size()), wire::bytes_of(save_magic));
  const auto version = reader.get<std::uint32_t>();
  const auto size = reader.get<std::uint64_t>();
  const auto checksum = reader.get<std::uint64_t>();
  const wire::Bytes checked = file.bytes().first(file.size() - reader.rest().size());
  if (!has_magic || reader.get<std::uint32_t>() != check_of_head(checked)) {
    throw wire::Malformed("its head is damaged");
  }
  if (version != format_version) {
    throw OtherVersion("has format version " + std::to_string(version) +
                       ", and this library reads version " + std::to_string(format_version));
  }
  const wire::Bytes body = reader.rest();
  if (body.size() != size) {
    throw wire::Malformed(body.size() < size ? "it is cut short" : "it is too long");
  }
  if (wire::checksum(body.data(), body.size()) != checksum) {
    throw wire::Malformed("its checksum is wrong");
  }
  return {wire::share(file, body), checksum};
}

Manifest decode_manifest(const Slice& body) {
  auto manifest = wire::decode<Manifest>(body);
  for (const File* file : manifest.files()) check_name(*file);
  return manifest;
}

}  // namespace skipring::features::saves
