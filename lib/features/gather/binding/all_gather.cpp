#include "features/gather/binding/all_gather.hpp"

namespace skipring::features::gather {

Future<std::vector<Content>> AllGather::contribute(wire::Slice payload) {
  context_.check_size(payload.size());
  return context_.promises.request<std::vector<Content>>(
      [this, payload = std::move(payload)](runtime::Owed owed, protocol::Generation cause) {
        calls_.push_back(std::move(owed));
        gather_.contribute(payload.bytes(), cause);
      });
}

void AllGather::gathered(Gather::Result result) {
  if (result.absent) {
    context_.promises.fail(calls_.front(),
                           Error(Errc::mismatch, "rank " + std::to_string(*result.absent) +
                                                     " called shutdown() instead of all_gather(): "
                                                     "all ranks must make the same calls"));
  } else {
    std::vector<Content> parts;
    parts.reserve(result.parts.size());
    for (auto& [rank, bytes] : result.parts) {
      parts.push_back(detail::Access::content(std::move(bytes), rank));
    }
    context_.promises.keep(calls_.front(), std::move(parts));
  }
  calls_.pop_front();
}

void AllGather::abandon_futures() {
  for (const runtime::Owed& owed : calls_) context_.promises.abandon(owed);
  calls_.clear();
}

}  // namespace skipring::features::gather
