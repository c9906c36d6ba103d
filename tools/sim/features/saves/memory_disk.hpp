#pragma once

#include "features/saves/archive.hpp"

#include <system_error>

namespace skipring::sim {

/// A directory of saves in memory. A copy of it is what a job would leave if it were killed.
class MemoryDisk final : public features::saves::Disk {
 public:
  std::map<std::string, std::map<std::string, wire::Slice>> folders;
  /// Runs before each change, and may throw.
  std::function<void()> before_change = [] {};

  std::vector<std::string> list(const std::string& folder) const override {
    return folder.empty() ? names_in(folders) : names_in(folders.at(folder));
  }
  wire::Slice read(const std::string& folder, const std::string& file) const override {
    const auto files = folders.find(folder);
    if (files == folders.end() || !files->second.contains(file)) not_found();
    return files->second.at(file);
  }
  void write(const std::string& folder, const std::string& file, wire::Bytes head,
             wire::Bytes body) override {
    before_change();
    wire::Writer writer;
    writer.put_raw(head);
    writer.put_raw(body);
    folders[folder][file] = writer.finish();
  }
  void rename(const std::string& from, const std::string& to) override {
    before_change();
    auto folder = folders.extract(from);
    if (!folder) not_found();
    folder.key() = to;
    folders.insert(std::move(folder));
  }
  void remove(const std::string& folder) override {
    before_change();
    folders.erase(folder);
  }

 private:
  static std::vector<std::string> names_in(const auto& map) {
    std::vector<std::string> names;
    names.reserve(map.size());
    for (const auto& [name, contents] : map) names.push_back(name);
    return names;
  }
  [[noreturn]] static void not_found() {
    throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory));
  }
};

}  // namespace skipring::sim
