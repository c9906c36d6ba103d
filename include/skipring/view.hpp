#pragma once

#include <cstdint>
#include <vector>

namespace skipring {

/// Who takes part in the service. All lists hold ranks in ascending order.
struct View {
  std::uint64_t epoch;       ///< 0 at the start, and one more with each change
  std::vector<int> members;  ///< has a gap where a rank died and was not replaced
  std::vector<int> joined;   ///< new in this view; a replaced rank is in `joined` and in `left`
  std::vector<int> left;     ///< died or removed since the view before
};

}  // namespace skipring
