#pragma once

#include "runtime/context.hpp"
#include "runtime/hosts/links.hpp"
#include "runtime/job/growth.hpp"

namespace skipring::runtime {

/// Changes of view: their callbacks, resizes and spawning. The progress thread owns it, except
/// where a function says otherwise.
class Views final : public protocol::ViewHost {
 public:
  Views(const Context& context, protocol::Node& node, Links& links, Spawner& spawner);

  /// Before the progress thread has the service. A spawned process has no first roster.
  void start(const std::shared_ptr<const protocol::Layout>& layout, int process);

  // Any thread.
  Future<View> resize(int size);
  /// Whether this process has passed its first view.
  bool has_joined() const { return joined_; }

  void abandon_futures();

 private:
  void enter_view(const protocol::ViewChange& change) override;
  void pass_view(const protocol::ViewBarrier& barrier) override;
  void prepare_resize(const View& next) override;
  void resize_ended(std::uint64_t token, const std::optional<Error>& error) override;
  void spawn(int count) override;

  void size_windows(const protocol::Layout& layout);
  void log_view(const View& view) const;
  void run_view_callbacks(const protocol::ViewBarrier& barrier);
  void close_for_resize(int next_size);

  const Context context_;
  Gate& gate_;
  protocol::Node& node_;
  Links& links_;
  Spawner& spawner_;
  std::shared_ptr<const protocol::Layout> layout_;
  std::map<std::uint64_t, Owed> resizes_;  // by token
  std::uint64_t tokens_ = 0;
  bool handed_over_ = false;
  std::vector<int> closings_;  // the sizes of those that wait for hand_over
  std::atomic<bool> joined_ = false;
};

}  // namespace skipring::runtime
