// A scenario is a whole program: it starts and ends MPI itself, and may crash on purpose. Several
// share one executable, whose first argument names the one to run.
#pragma once

#include "support/mpi.hpp"

#include <string>

/// Defines a scenario. Its body sees `argc` and `argv`; the process exits with 0 when it returns.
#define SCENARIO(name)                                                              \
  static void scenario_##name(int& argc, char**& argv);                             \
  static const bool registered_##name = test::add_scenario(#name, scenario_##name); \
  static void scenario_##name([[maybe_unused]] int& argc, [[maybe_unused]] char**& argv)

/// Ends the process unless the condition holds. The test fails even if the job was meant to.
#define EXPECT(...) test::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

namespace test {

bool add_scenario(const char* name, void (*body)(int&, char**&));
void expect(bool holds, const char* condition, const char* file, int line);
/// Prints one whole line at once.
void say(const std::string& line);

}  // namespace test
