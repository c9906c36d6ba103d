#include "observe/trace_writer.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

TEST_CASE("a trace that cannot be written fast enough drops events, and says so") {
  std::string path = std::filesystem::temp_directory_path() / "skipring-trace-XXXXXX";
  const skipring::threads::Descriptor other_writer(mkstemp(path.data()));
  std::vector<std::string> warnings;
  skipring::observe::TraceWriter writer(
      path, 1 << 30, [&](const std::string& warning) { warnings.push_back(warning); }, 1000);
  const auto empty_size = std::filesystem::file_size(path);

  struct flock first_byte = {};
  first_byte.l_type = F_WRLCK;
  first_byte.l_len = 1;
  REQUIRE(fcntl(other_writer.get(), F_OFD_SETLK, &first_byte) == 0);
  for (int i = 0; i < 10'000; ++i) writer.add(",{}\n");
  first_byte.l_type = F_UNLCK;
  REQUIRE(fcntl(other_writer.get(), F_OFD_SETLK, &first_byte) == 0);
  writer.close();

  const auto written = (std::filesystem::file_size(path) - empty_size) / 4;
  CHECK(written >= 250);
  CHECK(written <= 500);
  CHECK(warnings == std::vector{"lacks " + std::to_string(10'000 - written) +
                                " events, which came faster than it was written"});
  std::filesystem::remove(path);
}
