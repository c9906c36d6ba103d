// Corruption behind the checksum: a small job goes through every protocol, while some of its frames
// are changed and sealed again. A Node may accept such a frame or throw wire::Malformed. Anything
// else, be it another exception, a crash or a sanitizer's report, is a bug.
#pragma once

#include "../protocol/cluster.hpp"

namespace skipring::test {

class Tampering {
 public:
  /// One byte of options, then six for each change: the frames to let pass (two bytes), what to
  /// do, where (two bytes), and a value.
  explicit Tampering(wire::Bytes script)
      : script_(script), options_(next_byte()), cluster_(config(), 5, 1), countdown_(next_word()) {}

  void run() {
    using protocol::from_application;
    const std::vector<std::byte> large(150);
    try {
      for (const int rank : {0, 2}) {
        protocol::Node& node = cluster_[rank].node;
        node.send({protocol::everyone, 0, true}, wire::bytes_of("small"), from_application);
        node.send({protocol::everyone, 1}, wire::Bytes(large), from_application);
        node.send({1, 0}, wire::Bytes(large), from_application);
        node.flush();
        node.propose({.key = wire::copy_of(wire::bytes_of("key")), .payload = wire::copy_of(large)},
                     from_application);
        node.propose({.deadline = tick}, from_application);
        cluster_[rank].polls.open(wire::copy_of(wire::bytes_of("question")), from_application);
      }
      for (int rank = 0; rank < 4; ++rank) {
        cluster_[rank].gather.contribute(wire::bytes_of("part"), from_application);
      }
      cluster_[0].node.quiesce();
      play(options_ % 4 == 0 ? 25 : most_frames);
      if (options_ % 4 == 0) {
        cluster_.stopped.insert(2);
        cluster_[1].node.link_failed(2, "killed");
      }
      // Long enough for heartbeats and a stall report.
      for (int ticks = 0; ticks < 6; ++ticks) play(most_frames);
      if (options_ % 4 < 3 && !cluster_[1].node.ended())
        cluster_[1].node.resize(1, options_ % 4 == 1 ? 5 : 3, from_application);
      play(most_frames);
      for (int process = 0; process < cluster_.size(); ++process) cluster_[process].node.shutdown();
      play(most_frames);
    } catch (const wire::Malformed&) {
      refused = true;
    }
    finished = cluster_[0].has_finished;
  }

  int frames = 0;
  bool refused = false;
  bool finished = false;

 private:
  static constexpr protocol::Time tick = std::chrono::milliseconds(25);
  static constexpr int most_frames = 2000;

  protocol::Config config() const {
    return {.route = (options_ & 4) != 0 ? Route::skip_ring : Route::direct,
            .survive_failures = options_ % 4 < 2,
            .window_bytes = 256,
            .frame_bytes = (options_ & 8) != 0 ? 128U : 512U,
            .chunk_bytes = 100,
            .has_judge = true,
            .stall_timeout = 2 * tick,
            .handled_channels = 0b10};
  }

  unsigned next_byte() {
    if (script_.empty()) return 0;
    return std::to_integer<unsigned>(std::exchange(script_, script_.subspan(1)).front());
  }
  unsigned next_word() {
    const unsigned low = next_byte();
    return (low | next_byte() << 8) % 512;
  }

  void play(int limit) {
    cluster_.now += tick;
    cluster_.run([] { return true; });
    for (; limit > 0; --limit, ++frames) {
      auto transit = cluster_.take();
      if (!transit) return;
      while (!script_.empty() && countdown_-- == 0) {
        tamper(*transit);
        countdown_ = next_word();
      }
      cluster_.deliver(*transit);
    }
  }

  void tamper(Cluster::Transit& transit) {
    wire::Frame& frame = transit.frame;
    std::vector<std::byte> head(frame.head.bytes().begin(), frame.head.bytes().end());
    const unsigned kind = next_byte() % 8;
    const std::size_t offset = next_word();
    const auto value = static_cast<std::byte>(next_byte());
    constexpr std::size_t epoch_start = 8;
    const std::size_t at = epoch_start + offset % (head.size() - epoch_start);
    if (kind == 0) {
      cluster_.deliver(transit);  // it comes twice
    } else if (kind == 1) {
      transit.from = (transit.to + 1 + std::to_integer<int>(value) % 4) % cluster_.size();
    } else if (kind == 2) {
      head.resize(std::max(at, wire::frame_header_bytes));
    } else if (kind == 3 && !frame.body.empty()) {
      tamper_with_body(frame.body, offset, value);
    } else if (kind == 4) {
      std::fill_n(&head[at], std::min<std::size_t>(4, head.size() - at), value);
    } else {
      head[at] = value;
    }

    wire::Writer writer;
    writer.put_raw(head);
    std::uint64_t epoch = 0;
    std::memcpy(&epoch, &head[epoch_start], sizeof epoch);
    frame.head = wire::seal_frame(writer, epoch, !frame.body.empty());
  }

  // The body lies in the receiver's own buffer, which nobody else reads yet.
  static void tamper_with_body(const wire::Slice& body, std::size_t offset, std::byte value) {
    const_cast<std::byte&>(body.bytes()[offset % body.size()]) = value;
  }

  wire::Bytes script_;
  unsigned options_;
  Cluster cluster_;
  unsigned countdown_;
};

}  // namespace skipring::test
