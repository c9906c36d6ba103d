// The simulator's own judgement, in cases that a seed reaches only rarely.
#include "../../tools/sim/audit.hpp"

#include <doctest/doctest.h>

namespace skipring::sim {
namespace {

/// Three members, of which process 0 will see a quiesce end while process 2 is still at work.
struct ThreeMembers {
  ThreeMembers() {
    for (int process = 0; process < 3; ++process) {
      audit.add_process();
      enter(process, 0, {0, 1, 2});
      audit.of(process).quiesce_calls = 1;
      audit.of(process).shutting_down = true;
    }
  }

  void enter(int process, std::uint64_t view, std::vector<int> members) {
    audit.of(process).view = view;
    audit.of(process).layout = std::make_shared<const protocol::Layout>(
        protocol::Roster{view, std::move(members), {}, {0, 0, 0}}, plan.config);
  }

  Random random{1};
  Plan plan{{.ranks = 3}, Upheaval::none, random};
  Agenda agenda;
  Audit audit{plan, agenda, false};
};

TEST_CASE_FIXTURE(ThreeMembers, "a member's work must not outlast an ending") {
  CHECK_NOTHROW(audit.work_ended(2, {}, "a hold"));
  SUBCASE("in the same view") {}
  SUBCASE("in a view that it has yet to hear of") { enter(0, 1, {0, -1, 2}); }

  audit.quiesced(0);
  CHECK_THROWS_AS(audit.work_ended(2, {}, "a hold"), Violation);
  CHECK_NOTHROW(audit.work_ended(2, {.quiesces = 1}, "a later hold"));
  audit.service_ended(0);
  CHECK_THROWS_AS(audit.work_ended(2, {.quiesces = 1}, "a later hold"), Violation);
}

TEST_CASE_FIXTURE(ThreeMembers,
                  "a rank that the members have removed does not count in an ending") {
  enter(0, 1, {0, 1});
  SUBCASE("a quiesce") { audit.quiesced(0); }
  SUBCASE("a quiet round") {
    audit.of(0).shutting_down = false;
    audit.of(0).awaited_inbox = 0;
    audit.quiet_round_ended(0, false);
  }
  SUBCASE("shutdown") { audit.service_ended(0); }

  CHECK_NOTHROW(audit.work_ended(2, {}, "a hold"));
  CHECK_THROWS_AS(audit.work_ended(1, {}, "a hold"), Violation);
}

}  // namespace
}  // namespace skipring::sim
