#include "command_line.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace skipring::launch {
namespace {

/// Lists of flags, without their dashes.
struct Dialect {
  std::string_view no_value, one_value, two_values;
  std::string_view count, hosts, label;
  /// These would hide the programs from the launcher, or the parents' reports.
  std::string_view refused;
};

// Of MPICH and of Open MPI.
constexpr Dialect of_mpiexec{
    .no_value =
        " genvnone genvall envnone envall l prepend-rank enable-x disable-x verbose v info"
        " print-all-exitcodes profile nolocal disable-auto-cleanup enable-auto-cleanup"
        " disable-hostname-propagation enable-hostname-propagation oversubscribe allow-run-as-root"
        " report-bindings ",
    .one_value =
        " n np genvlist envlist f hostfile machinefile hosts host hostlist H wdir ppn"
        " outfile-pattern outfile launcher launcher-exec bootstrap bootstrap-exec rmk topolib"
        " bind-to map-by rank-by membind demux iface nameserver order-nodes localhost usize"
        " gpus-per-proc x ",
    .two_values = " genv env mca prtemca pmixmca ",
    .count = " n np ",
    .hosts = " f hostfile machinefile hosts host hostlist H ",
    .label = " l prepend-rank ",
    .refused =
        " configfile errfile errfile-pattern prepend-pattern pmi-port app output"
        " output-filename merge-stderr-to-stdout tag-output timestamp-output xml "};

constexpr Dialect of_srun{
    .no_value =
        " l label O overcommit s oversubscribe Q quiet v verbose u unbuffered exact"
        " exclusive overlap whole contiguous spread-job ",
    .one_value =
        " n ntasks N nodes c cpus-per-task ntasks-per-node ntasks-per-socket ntasks-per-core w"
        " nodelist x exclude F nodefile r relative m distribution p partition A account q qos t"
        " time J job-name C constraint D chdir G gpus gpus-per-task gpus-per-node gres mem"
        " mem-per-cpu cpu-bind mem-bind gpu-bind hint jobid reservation export mpi i input ",
    .two_values = "",
    .count = " n ntasks ",
    .hosts = "",
    .label = " l label ",
    .refused = " o output e error multi-prog pty K kill-on-bad-exit W wait "};

bool listed(std::string_view list, const std::string& name) {
  return list.find(' ' + name + ' ') != std::string_view::npos;
}

struct Flag {
  std::string name;
  std::optional<std::string> value;  ///< if it is in the same word
};

Flag flag_in(const std::string& word, Via via) {
  if (!word.starts_with('-')) return {};
  if (via == Via::srun && word.size() > 2 && word[1] != '-') {
    return {word.substr(1, 1), word.substr(2)};  // as in -N3
  }
  const std::size_t equals = word.find('=');
  Flag flag{word.substr(0, equals), std::nullopt};
  flag.name.erase(0, flag.name.find_first_not_of('-'));
  if (equals != std::string::npos) flag.value = word.substr(equals + 1);
  return flag;
}

std::optional<int> value_count(const Dialect& dialect, const Flag& flag, const Words& words,
                               std::size_t at) {
  if (flag.value || listed(dialect.no_value, flag.name)) return 0;
  if (listed(dialect.one_value, flag.name)) return 1;
  if (!listed(dialect.two_values, flag.name)) return std::nullopt;
  // Both "-genv NAME VALUE" and "-genv NAME=VALUE" are allowed.
  return at + 1 < words.size() && words[at + 1].find('=') != std::string::npos ? 1 : 2;
}

/// Returns how many words it has taken: none, unless the flag is the launcher's own.
std::size_t take_own_flag(const Words& words, std::size_t at, CommandLine& line) {
  const std::string& word = words[at];
  if (word == "--survive-anyway" || word == "--fail-on-crash") {
    (word == "--survive-anyway" ? line.survive_anyway : line.fail_on_crash) = true;
    return 1;
  }
  const Flag flag = flag_in(word, Via::mpiexec);
  if (!word.starts_with("--") || (flag.name != "mpiexec" && flag.name != "via")) return 0;
  if (!flag.value && at + 1 == words.size()) {
    throw std::invalid_argument("the flag " + word + " needs a value");
  }
  const std::string value = flag.value ? *flag.value : words[at + 1];
  if (flag.name == "mpiexec") {
    line.mpiexec = value;
  } else if (value == "srun" || value == "mpiexec") {
    line.via = value == "srun" ? Via::srun : Via::mpiexec;
  } else {
    throw std::invalid_argument("--via is '" + value + "'; give mpiexec or srun");
  }
  return flag.value ? 1 : 2;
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

    if (const std::size_t taken = take_own_flag(words, at, line)) {
      at += taken;
      continue;
    }

    const Dialect& dialect = line.via == Via::srun ? of_srun : of_mpiexec;
    const Flag flag = flag_in(word, line.via);
    if (listed(dialect.refused, flag.name)) {
      throw std::invalid_argument(
          "the flag " + word + " would keep the launcher from following the ranks; leave it out");
    }
    const auto values = value_count(dialect, flag, words, at);
    if (!values && !until_separator) {
      if (std::find(words.begin(), words.end(), "--") == words.end()) {
        throw std::invalid_argument("cannot tell how many values the flag " + word +
                                    " takes; put -- between " + name_of(line.via) +
                                    "'s flags and the program");
      }
      until_separator = true;
    }
    const std::size_t next = at + 1 + static_cast<std::size_t>(values.value_or(0));
    if (next > words.size()) throw std::invalid_argument("the flag " + word + " needs a value");

    if (listed(dialect.count, flag.name)) {
      check_process_count(flag.value ? *flag.value : words[at + 1]);
      counted = true;
    }
    line.names_hosts |= listed(dialect.hosts, flag.name);
    line.labelled |= listed(dialect.label, flag.name);
    for (; at < next; ++at) part.flags.push_back(words[at]);
  }
  part.program.assign(words.begin() + static_cast<std::ptrdiff_t>(at), words.end());
  if (part.program.empty()) throw std::invalid_argument("no program is given");
  if (!counted && !line.names_hosts && line.via != Via::srun) {
    throw std::invalid_argument("no number of processes is given; add -n N");
  }
  return part;
}

}  // namespace

const char* name_of(Via via) { return via == Via::srun ? "srun" : "mpiexec"; }

CommandLine parse_command_line(const Words& arguments) {
  CommandLine line;
  for (auto begin = arguments.begin();;) {
    const auto end = std::find(begin, arguments.end(), ":");
    line.parts.push_back(parse_part({begin, end}, line));
    if (end == arguments.end() || line.help || line.version) return line;
    if (line.via == Via::srun) {
      throw std::invalid_argument("with --via srun a job has one program, and no ':'");
    }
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
