#include "../../tools/sim/random.hpp"
#include "tampering.hpp"

#include <doctest/doctest.h>

namespace skipring::wire {
namespace {

std::vector<std::byte> random_bytes(sim::Random& random, std::size_t size) {
  std::vector<std::byte> bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.next());
  return bytes;
}

TEST_CASE("a slice keeps its buffer out of the pool") {
  Slice kept;
  {
    const Block block(1000);
    REQUIRE(block.capacity() >= 1000);
    std::memcpy(block.data(), "some text", 9);
    kept = block.slice(5, 4);
  }
  const Block next(1000);
  std::memset(next.data(), 0, next.capacity());
  CHECK(kept.text() == "text");
}

TEST_CASE("a buffer is used again once its last slice is gone") {
  const std::byte* const first = Block(3000).data();
  CHECK(Block(3000).data() == first);
}

TEST_CASE("an adopted vector is not copied") {
  std::vector<std::byte> bytes(500);
  const std::byte* const data = bytes.data();
  const Slice slice = adopt(std::move(bytes));
  CHECK(slice.bytes().data() == data);
  CHECK(slice.size() == 500);
}

TEST_CASE("compact copies only a slice that would pin a much larger buffer") {
  const Slice whole = copy_of(bytes_of(std::string(1 << 16, 'x')));
  CHECK(compact(whole).buffer() == whole.buffer());
  const Slice small = compact(share(whole, whole.bytes().first(3)));
  CHECK(small.text() == "xxx");
  CHECK(buffer_of(small).size() < 1024);
}

struct Sample {
  bool flag = false;
  std::int64_t number = 0;
  Route route{};
  std::string text{};
  std::optional<int> present{}, absent{};
  std::vector<std::pair<int, std::string>> list{};
  SKIPRING_FIELDS(flag, number, route, text, present, absent, list)
};

const Sample sample{true, -(1LL << 40), Route::direct,      std::string(300, '\0'),
                    7,    {},           {{1, "a"}, {2, ""}}};

TEST_CASE("what is encoded decodes to the same") {
  CHECK(bool(decode<Sample>(encode(sample)).fields() == sample.fields()));
  CHECK(decode<Slice>(encode(copy_of(bytes_of("inner")))).text() == "inner");
}

TEST_CASE("an encoding that is cut short or runs on is malformed") {
  const Slice whole = encode(sample);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    REQUIRE_THROWS_AS(decode<Sample>(copy_of(whole.bytes().first(size))), Malformed);
  }
  CHECK_THROWS_AS(decode<Sample>(encode(std::pair(sample, 'x'))), Malformed);
}

TEST_CASE("a length beyond the input is malformed, and allocates nothing") {
  const Slice huge = encode(std::pair(~std::uint64_t{0}, 0));
  CHECK_THROWS_AS(decode<std::string>(huge), Malformed);
  CHECK_THROWS_AS(decode<Slice>(huge), Malformed);
  CHECK_THROWS_AS(decode<std::vector<int>>(huge), Malformed);
}

using Records = std::vector<std::vector<std::byte>>;

Slice frame_of(const Records& records) {
  Writer writer;
  open_frame(writer);
  for (const auto& fields : records) {
    const std::size_t start = open_record(writer, 1);
    writer.put_raw(fields);
    close_record(writer, start);
  }
  return seal_frame(writer, 9);
}

Records records_in(Bytes bytes) {
  const Slice head = copy_of(bytes);
  Records records;
  for (FrameReader reader(head); const auto record = reader.next();) {
    records.emplace_back(record->fields.begin(), record->fields.end());
  }
  return records;
}

TEST_CASE("every truncated, lengthened or corrupt frame is malformed") {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    INFO("seed ", seed);
    sim::Random random(seed);
    Records records(random.below(5));
    for (auto& fields : records) fields = random_bytes(random, random.below(60));
    const Slice head = frame_of(records);
    REQUIRE(bool(records_in(head.bytes()) == records));
    REQUIRE(FrameReader(head).epoch() == 9);

    std::vector<std::byte> bytes(head.bytes().begin(), head.bytes().end());
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      REQUIRE_THROWS_AS(records_in(Bytes(bytes).first(at)), Malformed);
      for (int bit = 0; bit < 8; ++bit) {
        bytes[at] ^= std::byte{1} << bit;
        REQUIRE_THROWS_AS(records_in(bytes), Malformed);
        bytes[at] ^= std::byte{1} << bit;
      }
    }
    bytes.emplace_back();
    REQUIRE_THROWS_AS(records_in(bytes), Malformed);
    REQUIRE_THROWS_AS(records_in(random_bytes(random, bytes.size())), Malformed);
  }
}

TEST_CASE("a body must lie inside its whole, and match its label") {
  const auto labelled = [](BodyLabel label) {
    const Slice fields = encode(label);
    return label_of(frame_of({{fields.bytes().begin(), fields.bytes().end()}}));
  };
  CHECK(labelled({1, 10, 6, 4}).is_last());
  CHECK_THROWS_AS(labelled({1, 10, 6, 5}), Malformed);
  CHECK_THROWS_AS(labelled({1, 10, 6, 0}), Malformed);
  CHECK_THROWS_AS(labelled({1, 10, ~std::uint64_t{0}, 2}), Malformed);
  CHECK_THROWS_AS(label_of(frame_of({})), Malformed);

  const Slice whole = copy_of(bytes_of("0123456789"));
  const Slice last = share(whole, whole.bytes().last(4));
  CHECK(whole_of(last, {1, 10, 6, 4}).text() == "0123456789");
  CHECK_THROWS_AS(whole_of(last, {1, 11, 7, 4}), Malformed);
  CHECK_THROWS_AS(whole_of(last, {1, 9, 6, 3}), Malformed);
}

TEST_CASE("the job of the tampering test ends well if nothing is changed") {
  for (int options = 0; options < 16; ++options) {
    INFO("options ", options);
    const std::array script{static_cast<std::byte>(options)};
    test::Tampering job(script);
    job.run();
    CHECK(job.finished);
    CHECK_FALSE(job.refused);
  }
}

TEST_CASE("a frame that is changed and sealed again is accepted or malformed") {
  int refusals = 0;
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    INFO("seed ", seed);
    sim::Random random(seed);
    std::vector<std::byte> script = random_bytes(random, 13);
    script[2] = script[8] = std::byte{0};  // early enough to meet a frame
    test::Tampering job(script);
    REQUIRE_NOTHROW(job.run());
    refusals += job.refused ? 1 : 0;
  }
  CHECK(refusals > 100);
}

TEST_CASE("a chunk whose label claims a larger whole is not forwarded") {
  test::Cluster cluster({.route = Route::skip_ring, .frame_bytes = 128, .chunk_bytes = 100}, 4);
  cluster[0].node.send({}, adopt(std::vector<std::byte>(150)), protocol::from_application);
  cluster.stopped = {1};
  auto transit = cluster.take();
  REQUIRE(transit);
  REQUIRE(transit->to == 2);  // which forwards to process 3

  BodyLabel label = label_of(transit->frame.head);
  label.total += 1 << 20;
  const Bytes head = transit->frame.head.bytes();
  Writer writer;
  writer.put_raw(head.first(head.size() - encode(label).size()));
  writer.put(label);
  transit->frame.head = seal_frame(writer, 0, true);
  CHECK_THROWS_AS(cluster.deliver(*transit), Malformed);
  cluster.stopped = {1, 2};
  CHECK_FALSE(cluster.take());
}

}  // namespace
}  // namespace skipring::wire
