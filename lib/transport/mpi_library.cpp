#include "transport/mpi_library.hpp"

#include <algorithm>
#include <sstream>

namespace skipring::transport {
namespace {

// The words that follow `label` on its line. Quotes and commas only separate them.
std::vector<std::string> words_after(std::string_view label, std::string_view text) {
  const std::size_t start = text.find(label);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + label.size());
  text.remove_prefix(std::min(text.find_first_not_of(" \t:"), text.size()));
  std::string line(text.substr(0, text.find('\n')));
  std::ranges::replace_if(line, [](char c) { return c == ',' || c == '\'' || c == '"'; }, ' ');
  std::istringstream stream(line);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

// "ch4:ucx ofi", or with a provider, "ch4:ofi:tcp".
std::vector<std::string> netmods_in(std::vector<std::string> device) {
  if (device.empty() || !device.front().starts_with("ch4:")) return {};
  device.front().erase(0, 4);
  for (std::string& netmod : device) netmod = netmod.substr(0, netmod.find(':'));
  return device;
}

std::string pmi_library_in(const std::vector<std::string>& options) {
  std::string library;
  for (const std::string& option : options) {
    const std::string name = option.substr(0, option.find('='));
    const std::string value = option.substr(std::min(name.size() + 1, option.size()));
    if (value == "no") continue;
    if (name == "--with-pmix") return "pmix";
    if (name == "--with-pmi2") library = "pmi2";
    if (name == "--with-pmi1") library = "pmi1";
    const bool own = value == "simple" || value == "pmi1" || value == "default" ||
                     value == "mpich" || value == "install";
    if ((name == "--with-pmi" || name == "--with-pmilib") && !own) library = value;
  }
  return library;
}

}  // namespace

MpiLibrary MpiLibrary::parse(std::string_view text) {
  struct Maker {
    Vendor vendor;
    const char* name;
    const char* label;
  };
  static constexpr Maker makers[] = {
      {Vendor::cray, "Cray MPICH", "CRAY MPICH version"},
      {Vendor::mvapich, "MVAPICH2", "MVAPICH2 Version"},
      {Vendor::mvapich, "MVAPICH", "MVAPICH Version"},
      {Vendor::mpich, "MPICH", "MPICH Version"},
      {Vendor::open_mpi, "Open MPI", "Open MPI v"},
  };
  MpiLibrary library;
  for (const Maker& maker : makers) {
    const std::vector<std::string> words = words_after(maker.label, text);
    if (words.empty()) continue;
    library.vendor = maker.vendor;
    library.name = maker.name + (' ' + words.front());
    char point = 0;
    std::istringstream(words.front()) >> library.version.first >> point >> library.version.second;
    library.netmods = netmods_in(words_after(" Device", text));
    library.pmi_library = pmi_library_in(words_after(" configure", text));
    break;
  }
  return library;
}

bool MpiLibrary::has_ucx() const { return std::ranges::count(netmods, "ucx") > 0; }

std::string MpiLibrary::srun_plugin() const {
  if (vendor == Vendor::cray) return "cray_shasta";
  return vendor == Vendor::open_mpi || pmi_library == "pmix" ? "pmix" : "pmi2";
}

}  // namespace skipring::transport
