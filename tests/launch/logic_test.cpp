#include "launch/command_line.hpp"
#include "launch/job.hpp"
#include "launch/report.hpp"

#include <doctest/doctest.h>

#include <sstream>

namespace {

using namespace skipring::launch;

Words split(const std::string& text) {
  std::istringstream stream(text);
  Words words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

bool passes_on(const std::string& given, const std::string& expected) {
  return mpiexec_arguments(parse_command_line(split(given)), {"PARENT"}) == split(expected);
}

// Each process's events, such as "survive finished exited=0".
Job job_of(const Words& histories, Job::Rules rules = {}) {
  Job job(rules);
  for (std::size_t rank = 0; rank < histories.size(); ++rank) {
    const std::string process = (rank < 2 ? "host:" : "far:") + std::to_string(rank);
    job.take({process, "started", static_cast<int>(rank)});
    for (const std::string& event : split(histories[rank])) {
      const std::size_t equals = event.find('=');
      const int value = equals == std::string::npos ? 0 : std::stoi(event.substr(equals + 1));
      job.take({process, event.substr(0, equals), value});
    }
  }
  return job;
}

int status_of(const Words& histories) { return job_of(histories).verdict(0).status; }

constexpr Job::Rules under_srun{.via = Via::srun, .ends_job = true};
constexpr const char* good = "survive finished exited=0";

}  // namespace

TEST_CASE("the parent goes between mpiexec's flags and the program") {
  CHECK(passes_on("-n 4 app -n 5 --help", "-n 4 PARENT app -n 5 --help"));
  CHECK(passes_on("-l -genv A 1 -genv B=2 -np 2 app", "-l -genv A 1 -genv B=2 -np 2 PARENT app"));
  CHECK(passes_on("--mpiexec other -hosts a:2 app", "-hosts a:2 PARENT app"));
  CHECK(
      passes_on("-n 2 --survive-anyway app --survive-anyway", "-n 2 PARENT app --survive-anyway"));
  CHECK(passes_on("-novel x y -n 2 -- app -- z", "-novel x y -n 2 PARENT app -- z"));
  CHECK(passes_on("-n 1 a x : -n 2 b", "-n 1 PARENT a x : -n 2 PARENT b"));
  CHECK(passes_on("--via srun app -N", "PARENT app -N"));
  CHECK(passes_on("--via=srun -N3 -c 2 --exact -n6 app", "-N3 -c 2 --exact -n6 PARENT app"));
}

TEST_CASE("a command line that cannot work is refused, naming the cause") {
  const auto refused = [](const std::string& given, const char* cause) {
    CHECK_THROWS_WITH(parse_command_line(split(given)), doctest::Contains(cause));
  };
  refused("", "no program");
  refused("-n 2", "no program");
  refused("app", "add -n N");
  refused("-n", "-n needs a value");
  refused("-n 0 app", "'0'");
  refused("-n 2x app", "'2x'");
  refused("-n 99999999999 app", "'99999999999'");
  refused("-n 2 -novel x app", "put --");
  refused("-n 2 -errfile-pattern log app", "-errfile-pattern");
  refused("--via ssh -n 2 app", "--via is 'ssh'");
  refused("-n 2 --via", "--via needs a value");
  refused("--via srun -n0 app", "'0'");
  refused("--via srun -K1 app", "-K1");
  refused("--via srun --output=log app", "--output=log");
  refused("--via srun a : b", "one program");
}

TEST_CASE("reports are taken out of standard error, wherever it is cut") {
  const Report report{"host:12", "killed", 9};
  const std::string foreign = encode(report, "other");
  using Label = ReportFilter::Label;
  for (const auto& [label, before] :
       {std::pair{Label::none, ""}, {Label::of_mpiexec, "[10] "}, {Label::of_srun, " 7: "}}) {
    const std::string line = before + encode(report, "token");
    // srun passes on whole lines.
    const std::string first =
        label == Label::of_srun ? "srun: error: Node failure on n2\n" : "[3] half a line";
    std::string stream = first;
    stream.append(line).append(foreign).append(line).append("end [1");
    for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
      ReportFilter filter("token", label);
      Words nodes;
      std::string text;
      std::vector<Report> reports;
      for (std::size_t at = 0; at < stream.size(); at += piece) {
        const auto output = filter.feed(std::string_view(stream).substr(at, piece));
        text += output.text;
        nodes.insert(nodes.end(), output.failed_nodes.begin(), output.failed_nodes.end());
        reports.insert(reports.end(), output.reports.begin(), output.reports.end());
      }
      REQUIRE(text + filter.rest() == first + foreign + "end [1");
      REQUIRE(nodes == (label == Label::of_srun ? Words{"n2"} : Words{}));
      REQUIRE(reports == std::vector{report, report});
    }
  }
}

TEST_CASE("earlier losses do not spoil a job that finished") {
  CHECK(status_of({good, "survive killed=9", "survive excluded exited=1"}) == 0);
  CHECK(job_of({good, "survive stopped=19"}).verdict(std::nullopt).status == 0);
}

TEST_CASE("a job did not finish unless someone says so, and all who do end well") {
  CHECK(status_of({"survive exited=0", "survive exited=0"}) == 1);
  CHECK(status_of({"survive left exited=0", "survive killed=9"}) == 137);
  CHECK(status_of({good, "survive finished exited=3"}) == 3);
  CHECK(status_of({good, "survive finished killed=9"}) == 137);
  CHECK(status_of({good, "survive left exited=4"}) == 4);
  CHECK(status_of({good, "survive finished"}) == 1);
  CHECK(job_of({good}).verdict(7).status == 7);
}

TEST_CASE("a job that never asked to survive needs every rank to end well") {
  CHECK(status_of({"exited=0", "exited=0"}) == 0);
  CHECK(status_of({"exited=0", "exited=5"}) == 5);
  CHECK(status_of({"exited=0", ""}) == 1);
}

TEST_CASE("the launcher waits for all who may still have work, and for nobody else") {
  CHECK_FALSE(job_of({good, "survive finished", "survive stopped=19"}).patience());
  CHECK_FALSE(job_of({"survive killed=9", "survive", "survive stopped=19"}).patience());
  CHECK_FALSE(job_of({"survive left exited=0", "survive"}).patience());
  CHECK_FALSE(job_of({"survive stopped=19", "survive stopped=19"}).patience());
  CHECK_FALSE(job_of({"exited=0", "stopped=19"}).patience());
  CHECK(job_of({"survive exited=1", "survive stopped=19"}).patience());
  CHECK(job_of({good, "survive stopped=19"}).patience() <
        job_of({good, "survive stopped=19 continued"}).patience());
}

TEST_CASE("where no death ends the job, the launcher ends it after one that is not survived") {
  CHECK(job_of({"", "killed=9"}, under_srun).verdict(std::nullopt).status == 137);
  CHECK(job_of({"", "exited=3"}, under_srun).patience());
  CHECK(job_of({good, "survive fragile=1 exited=0"}, under_srun).verdict(0).status == 1);
  CHECK_FALSE(job_of({"", "exited=0"}, under_srun).is_doomed());
  CHECK_FALSE(job_of({"survive", "survive fragile=1 fragile=0 killed=9"}, under_srun).is_doomed());
  CHECK_FALSE(job_of({"", "exited=3"}).is_doomed());
}

TEST_CASE("a lost node is the death of its processes") {
  Job job = job_of({good, good, "pid=5 survive"}, under_srun);
  CHECK(job.missing() == Words{"rank 2 (pid 5 on far) has not been heard of again"});
  CHECK(job.verdict(137).status == 0);
  CHECK(job.lose_node("far") == Words{"rank 2 (pid 5 on far) was lost with its node"});
  CHECK(job.lose_node("far").empty());
  CHECK(job.missing().empty());
  CHECK(job.verdict(0).explanation == "the job finished, having lost 1 of 3 processes");
  for (const Words& histories : {Words{"", ""}, Words{"", "", ""}}) {
    Job starting = job_of(histories, under_srun);
    starting.lose_node("far");
    CHECK(starting.is_doomed());
  }
}

TEST_CASE("a crash is named, and fails the job on request") {
  const Words histories{good, "survive killed=6", "survive killed=9"};
  CHECK(job_of(histories).verdict(0).explanation.find("rank 1 (pid 0 on host) CRASHED") !=
        std::string::npos);
  CHECK(status_of(histories) == 0);
  CHECK(job_of(histories, {.fail_on_crash = true}).verdict(0).status == 134);
  CHECK(job_of({good, "survive killed=9"}, {.fail_on_crash = true}).verdict(0).status == 0);
}

TEST_CASE("a replacement's death names the rank that it served as") {
  Job job = job_of({"", "pid=77 survive rank=0"});
  CHECK(job.take({"host:1", "killed", 9}) ==
        "rank 1 (serving as rank 0, pid 77 on host) was killed by signal 9 (SIGKILL)");
}
