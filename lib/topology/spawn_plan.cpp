#include "topology/spawn_plan.hpp"

#include <skipring/error.hpp>

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace skipring::topology {

std::vector<HostedGroup> parse_hosts(const SpawnOptions& options) {
  if (options.group_size < 1) {
    throw Error(Errc::invalid_argument, "Options::spawn.group_size is " +
                                            std::to_string(options.group_size) +
                                            "; it must be 1 or more");
  }
  std::vector<HostedGroup> hosts;
  for (const std::string& entry : options.hosts) {
    const std::size_t colon = entry.find(':');
    HostedGroup host{entry.substr(0, colon), options.group_size};
    bool valid = !entry.empty() && !entry.starts_with('-') &&
                 host.host.find_first_of(", \t\n=;") == std::string::npos;
    if (colon != std::string::npos) {
      const char* end = entry.data() + entry.size();
      const auto parsed = std::from_chars(entry.data() + colon + 1, end, host.size);
      valid = valid && parsed.ec == std::errc() && parsed.ptr == end && host.size >= 1;
    }
    if (!valid) {
      throw Error(
          Errc::invalid_argument,
          "Options::spawn.hosts holds '" + entry +
              "'; each entry must be one host's name, or name:size with a size of 1 or more");
    }
    hosts.push_back(std::move(host));
  }
  if (hosts.empty()) hosts.push_back({"", options.group_size});
  return hosts;
}

std::vector<HostedGroup> place_groups(int count, const std::vector<HostedGroup>& hosts,
                                      const std::vector<std::string>& occupied) {
  std::vector<std::int64_t> load;
  load.reserve(hosts.size());
  for (const HostedGroup& host : hosts) {
    load.push_back(std::count(occupied.begin(), occupied.end(), host.host));
  }
  std::vector<HostedGroup> groups;
  while (count > 0) {
    std::size_t best = 0;
    for (std::size_t i = 1; i < hosts.size(); ++i) {
      if (load[i] * hosts[best].size < load[best] * hosts[i].size) best = i;
    }
    const int size = std::min(count, hosts[best].size);
    groups.push_back({hosts[best].host, size});
    load[best] += size;
    count -= size;
  }
  return groups;
}

SpawnPlan::SpawnPlan(int present, const std::vector<int>& sizes, bool parallel) {
  int total = present;
  for (int step = 0; groups_.size() < sizes.size(); ++step) {
    const int parents = parallel ? total : 1;
    for (int parent = 0; parent < parents && groups_.size() < sizes.size(); ++parent) {
      const int size = sizes[groups_.size()];
      groups_.push_back({total, parent, step});
      total += size;
    }
  }
}

std::vector<int> SpawnPlan::started_by(int process) const {
  std::vector<int> started;
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    if (groups_[group].parent == process) started.push_back(static_cast<int>(group));
  }
  return started;
}

std::vector<SpawnPlan::Merge> SpawnPlan::merges_of(int group) const {
  const int count = static_cast<int>(groups_.size());
  std::vector<Merge> merges;
  for (int width = 1; width < count; width *= 2) {
    const int low = group - group % (2 * width);
    if (low + width < count) merges.push_back({low, low + width});
  }
  return merges;
}

}  // namespace skipring::topology
