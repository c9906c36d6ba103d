#include "protocol/links.hpp"

namespace skipring::protocol {
namespace {

// Up to here, copying a record into a shared frame costs less than a send of its own.
constexpr std::size_t copied_record_bytes = 2048;

}  // namespace

Links::Links(const Config& config, LinkHost& host, int process)
    : config_(config), host_(host), process_(process) {}

void Links::adopt(std::shared_ptr<const Layout> layout) {
  flush();
  layout_ = std::move(layout);
  rank_ = layout_->rank_of(process_);
  trees_.clear();
  frames_.clear();
}

const Tree& Links::tree(int origin) {
  if (const auto known = trees_.find(origin); known != trees_.end()) return known->second;
  if (layout_->process_of(origin) < 0) {
    throw wire::Malformed("a record's origin, " + std::to_string(origin) + ", is not a member");
  }
  return trees_.emplace(origin, layout_->tree(origin, process_)).first->second;
}

void Links::forward(int process, const wire::Frame& frame, Bytes record) {
  const bool fills_frame = frame.head.size() == wire::frame_header_bytes + record.size();
  if (fills_frame && (record.size() > copied_record_bytes || !frame.body.empty())) {
    if (const auto open = frames_.find(process); open != frames_.end())
      close(process, open->second);
    transmit(process, frame);
  } else {
    append(process, record);
  }
}

void Links::send_all(const std::vector<int>& processes, wire::Writer head) {
  const bool may_move = !config_.survive_failures && head.capacity() <= copied_record_bytes;
  const Bytes record = head.bytes().subspan(wire::frame_header_bytes);
  if (record.size() <= copied_record_bytes) {
    if (processes.size() == 1 && may_move && frames_[processes.front()].size() == 0) {
      frames_[processes.front()] = std::move(head);  // others may still join it there
      unflushed_.push_back(processes.front());
    } else {
      for (const int process : processes) append(process, record);
    }
    return;
  }
  const wire::Frame frame{wire::seal_frame(head, epoch())};
  for (const int process : processes) forward(process, frame, record);
}

void Links::append(int process, Bytes record) {
  wire::Writer& open = frame_for(process);
  open.put_raw(record);
  if (open.size() >= config_.frame_bytes) close(process, open);
}

void Links::flush() {
  for (const int process : unflushed_) close(process, frames_[process]);
  unflushed_.clear();
}

wire::Writer& Links::frame_for(int process) {
  wire::Writer& frame = frames_[process];
  if (frame.size() == 0) {
    wire::open_frame(frame);
    unflushed_.push_back(process);
  }
  return frame;
}

void Links::close(int process, wire::Writer& frame) {
  if (frame.size() > 0) transmit(process, {wire::seal_frame(frame, epoch())});
}

void Links::transmit(int process, wire::Frame frame) {
  if (process == process_) {
    loopback_.push_back(std::move(frame));
  } else {
    host_.transmit(process, std::move(frame));
  }
}

}  // namespace skipring::protocol
