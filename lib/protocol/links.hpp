#pragma once

#include "protocol/host.hpp"
#include "protocol/records.hpp"

#include <map>
#include <unordered_map>

namespace skipring::protocol {

/// This process's place in the current roster, and the frames it is filling for its peers. Records
/// for one peer arrive in the order in which they were given.
class Links {
 public:
  Links(const Config& config, LinkHost& host, int process);

  /// Frames that are still open go out under the old roster.
  void adopt(std::shared_ptr<const Layout> layout);

  const Layout& layout() const { return *layout_; }
  const std::shared_ptr<const Layout>& shared_layout() const { return layout_; }
  std::uint64_t epoch() const { return layout_ ? layout_->roster().epoch : 0; }
  int process() const { return process_; }
  /// -1 unless this process is a member.
  int rank() const { return rank_; }
  /// Valid until the next adopt(). Throws wire::Malformed unless `origin` is a member.
  const Tree& tree(int origin);
  std::size_t trees_kept() const { return trees_.size(); }

  template <class R>
  void send(int process, const R& record, RecordType type = R::type) {
    wire::Writer& frame = frame_for(process);
    const std::size_t start = wire::open_record(frame, static_cast<std::uint8_t>(type));
    frame.put(record);
    wire::close_record(frame, start);
    if (frame.size() >= config_.frame_bytes) close(process, frame);
  }
  /// Passes on a record of `frame` as it is: a large one without copying it.
  void forward(int process, const wire::Frame& frame, Bytes record);
  /// Sends `head`, an open frame with one record, to each of `processes`.
  void send_all(const std::vector<int>& processes, wire::Writer head);
  void flush();

  /// Frames that this process has sent to itself.
  std::vector<wire::Frame> take_loopback() { return std::exchange(loopback_, {}); }

 private:
  wire::Writer& frame_for(int process);
  void append(int process, Bytes record);
  void close(int process, wire::Writer& frame);
  void transmit(int process, wire::Frame frame);

  const Config& config_;
  LinkHost& host_;
  int process_;
  int rank_ = -1;
  std::shared_ptr<const Layout> layout_;
  std::unordered_map<int, Tree> trees_;
  std::map<int, wire::Writer> frames_;
  std::vector<int> unflushed_;
  std::vector<wire::Frame> loopback_;
};

}  // namespace skipring::protocol
