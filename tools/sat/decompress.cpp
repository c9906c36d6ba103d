#include "decompress.hpp"

#include <archive.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <system_error>

namespace sat {

std::string decompress(const std::string& path) {
  const auto close = [](std::FILE* opened) { return opened == stdin ? 0 : std::fclose(opened); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  if (!file) throw std::system_error(errno, std::generic_category());
  if (std::filesystem::is_directory(path)) throw std::runtime_error("it is a folder");

  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_read_new(), archive_read_free);
  archive* const reader = owner.get();
  if (reader == nullptr) throw std::bad_alloc();
  for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
                             archive_read_support_filter_xz, archive_read_support_filter_lzma,
                             archive_read_support_format_raw, archive_read_support_format_empty,
                             archive_read_support_format_tar}) {
    support(reader);
  }
  const auto check = [reader](la_ssize_t result) {
    if (result >= 0) return result;
    const char* cause = archive_error_string(reader);
    throw std::runtime_error(std::string("it is damaged or cut short") +
                             (cause != nullptr ? std::string(": ") + cause : ""));
  };

  check(archive_read_open_FILE(reader, file.get()));
  archive_entry* entry = nullptr;
  if (check(archive_read_next_header(reader, &entry)) == ARCHIVE_EOF) return {};
  if (archive_format(reader) != ARCHIVE_FORMAT_RAW) {
    throw std::runtime_error("it is a tar archive: unpack it, and name one of its files");
  }
  std::string content;
  std::array<char, 1 << 16> block{};
  while (const la_ssize_t size = check(archive_read_data(reader, block.data(), block.size()))) {
    content.append(block.data(), static_cast<std::size_t>(size));
  }
  return content;
}

}  // namespace sat
