#include "support/scenario.hpp"

#include <cstdlib>
#include <iostream>
#include <map>

namespace test {
namespace {

auto& scenarios() {
  static std::map<std::string, void (*)(int&, char**&)> all;
  return all;
}

}  // namespace

bool add_scenario(const char* name, void (*body)(int&, char**&)) {
  return scenarios().emplace(name, body).second;
}

void expect(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  say(std::string(file) + ":" + std::to_string(line) + ": EXPECT failed: " + condition);
  std::_Exit(70);
}

void say(const std::string& line) { std::cout << line + "\n" << std::flush; }

}  // namespace test

int main(int argc, char** argv) {
  const auto found = test::scenarios().find(argc > 1 ? argv[1] : "");
  if (found == test::scenarios().end()) {
    test::say("EXPECT failed: the first argument must name one of these scenarios:");
    for (const auto& scenario : test::scenarios()) test::say("  " + scenario.first);
    return 2;
  }
  found->second(argc, argv);
}
