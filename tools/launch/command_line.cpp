#include "command_line.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace skipring::launch {
namespace {

// Flags of MPICH's and Open MPI's mpiexec, without dashes, by the number of values they take.
constexpr std::string_view no_value =
    " genvnone genvall envnone envall l prepend-rank enable-x disable-x verbose v info"
    " print-all-exitcodes profile nolocal disable-auto-cleanup enable-auto-cleanup"
    " disable-hostname-propagation enable-hostname-propagation oversubscribe allow-run-as-root ";
constexpr std::string_view one_value =
    " n np genvlist envlist f hostfile machinefile hosts host hostlist H wdir ppn outfile-pattern"
    " outfile launcher launcher-exec bootstrap bootstrap-exec rmk topolib bind-to map-by membind"
    " demux iface nameserver order-nodes localhost usize gpus-per-proc x ";
constexpr std::string_view two_values = " genv env mca ";

constexpr std::string_view host_flags = " f hostfile machinefile hosts host hostlist H ";
// These would hide the programs from the launcher, or the parents' reports.
constexpr std::string_view refused =
    " configfile errfile errfile-pattern prepend-pattern pmi-port ";

bool listed(std::string_view list, const std::string& name) {
  return list.find(' ' + name + ' ') != std::string_view::npos;
}

std::optional<int> value_count(const std::string& name, const Words& words, std::size_t at) {
  if (words[at].find('=') != std::string::npos || listed(no_value, name)) return 0;
  if (listed(one_value, name)) return 1;
  if (!listed(two_values, name)) return std::nullopt;
  // Both "-genv NAME VALUE" and "-genv NAME=VALUE" are allowed.
  return at + 1 < words.size() && words[at + 1].find('=') != std::string::npos ? 1 : 2;
}

void check_process_count(const std::string& text) {
  int count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1) {
    throw std::invalid_argument("-n is '" + text + "'; give a number of processes, 1 or more");
  }
}

Part parse_part(const Words& words, CommandLine& line) {
  Part part;
  std::size_t at = 0;
  bool counted = false;
  bool until_separator = false;  // after an unknown flag, only "--" tells where the program is
  while (at < words.size() && (until_separator || words[at].starts_with('-'))) {
    const std::string& word = words[at];
    if (word == "--") {
      ++at;
      break;
    }
    if (word == "-h" || word == "-help" || word == "--help") line.help = true;
    if (word == "-version" || word == "--version") line.version = true;
    if (line.help || line.version) return part;

    if (word == "--survive-anyway") {
      line.survive_anyway = true;
      ++at;
      continue;
    }

    std::string name;
    if (word.starts_with('-')) {
      name = word.substr(0, word.find('='));
      name.erase(0, name.find_first_not_of('-'));
    }
    if (listed(refused, name)) {
      throw std::invalid_argument(
          "the flag " + word + " would keep the launcher from following the ranks; leave it out");
    }
    const bool own = word == "--mpiexec";
    const auto values = own ? 1 : value_count(name, words, at);
    if (!values && !until_separator) {
      if (std::find(words.begin(), words.end(), "--") == words.end()) {
        throw std::invalid_argument("cannot tell how many values the flag " + word +
                                    " takes; put -- between mpiexec's flags and the program");
      }
      until_separator = true;
    }
    const std::size_t next = at + 1 + static_cast<std::size_t>(values.value_or(0));
    if (next > words.size()) throw std::invalid_argument("the flag " + word + " needs a value");

    if (name == "n" || name == "np") {
      check_process_count(next > at + 1 ? words[at + 1] : word.substr(word.find('=') + 1));
      counted = true;
    }
    line.names_hosts |= listed(host_flags, name);
    line.labelled |= name == "l" || name == "prepend-rank";
    if (own) line.mpiexec = words[at + 1];
    for (; at < next; ++at) {
      if (!own) part.flags.push_back(words[at]);
    }
  }
  part.program.assign(words.begin() + static_cast<std::ptrdiff_t>(at), words.end());
  if (part.program.empty()) throw std::invalid_argument("no program is given");
  if (!counted && !line.names_hosts) {
    throw std::invalid_argument("no number of processes is given; add -n N");
  }
  return part;
}

}  // namespace

CommandLine parse_command_line(const Words& arguments) {
  CommandLine line;
  for (auto begin = arguments.begin();;) {
    const auto end = std::find(begin, arguments.end(), ":");
    line.parts.push_back(parse_part({begin, end}, line));
    if (end == arguments.end() || line.help || line.version) return line;
    begin = end + 1;
  }
}

Words mpiexec_arguments(const CommandLine& line, const Words& parent) {
  Words all;
  for (const Part& part : line.parts) {
    if (!all.empty()) all.emplace_back(":");
    for (const Words* words : {&part.flags, &parent, &part.program}) {
      all.insert(all.end(), words->begin(), words->end());
    }
  }
  return all;
}

}  // namespace skipring::launch
