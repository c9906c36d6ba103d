#pragma once

#include <functional>

namespace test {

/// Sleeps until `condition` holds. If it never does, the test's time limit ends the job.
void wait_until(const std::function<bool()>& condition);

}  // namespace test
