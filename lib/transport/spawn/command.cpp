#include "transport/spawn/command.hpp"

#include <skipring/error.hpp>

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace skipring::transport {
namespace {

namespace fs = std::filesystem;

// Taken at load time: relative paths among the arguments must survive a later chdir().
const std::string first_folder = [] {
  std::error_code ignored;
  return fs::current_path(ignored).string();
}();

std::vector<std::string> own_command() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  std::error_code error;
  const fs::path program = fs::read_symlink("/proc/self/exe", error);
  if (error || words.empty()) {
    throw Error(Errc::invalid_argument,
                "cannot read this process's command from /proc; set Options::spawn.command");
  }
  words.front() = program;
  return words;
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* variable = std::getenv("PATH");
  std::istringstream folders(variable == nullptr ? "" : variable);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  return name;
}

// MPICH's process manager drops backslashes from an argument, cuts it at a newline, and ends the
// job over an empty one. So the line holds none of these, and the shell makes them.
std::string quoted(const std::string& word) {
  std::string text = "'";
  for (const char c : word) {
    if (c == '\'') {
      text += R"('"'"')";
    } else if (c == '\n') {
      text += R"('"${IFS#??}"')";
    } else if (c == '\\') {
      text += R"sh('"$(awk 'BEGIN{printf "%c",92}')"')sh";
    } else {
      text += c;
    }
  }
  return text + "'";
}

}  // namespace

std::vector<std::string> resolve_command(std::vector<std::string> command) {
  if (command.empty()) command = own_command();
  const fs::path program = find_program(command.front());
  if (!is_program(program)) {
    throw Error(Errc::invalid_argument, "cannot spawn '" + command.front() +
                                            "': there is no such executable file; check "
                                            "Options::spawn.command");
  }
  command.front() = fs::absolute(program);
  return command;
}

std::string shell_line(const std::vector<std::string>& command) {
  std::string line = "cd " + quoted(first_folder) + "; export " + spawned_variable + "=1;";
  const char* parent = std::getenv("SKIPRING_LAUNCH_PARENT");
  const char* token = std::getenv("SKIPRING_LAUNCH_TOKEN");
  if (parent != nullptr && token != nullptr) {
    line += " exec " + quoted(parent) + " --parent " + quoted(token);
  }
  for (const std::string& word : command) line += ' ' + quoted(word);
  // The shell stays, to reap the process: MPICH's manager can leave it a zombie for a long time.
  return line + "; exit $?";
}

}  // namespace skipring::transport
