#include <skipring/toolkit/pack.hpp>

#include <doctest/doctest.h>

namespace {

using skipring::pack;
using skipring::unpack;
using Bytes = std::vector<std::byte>;

struct Point {
  int x, y;
  bool operator==(const Point&) const = default;
};
enum class Colour : char { red, green };
struct Nothing {
  bool operator==(const Nothing&) const = default;
  template <class Archive>
  void serialize(Archive& /*archive*/) {}
};
struct Shape {
  std::string name;
  Point centre{};
  std::vector<Shape> parts;
  bool operator==(const Shape&) const = default;
  template <class Archive>
  void serialize(Archive& archive) {
    archive(CEREAL_NVP(name), centre, parts);
  }
};
struct Marked : Point {
  std::unique_ptr<int> mark;
  template <class Archive>
  void serialize(Archive& archive) {
    archive(cereal::base_class<Point>(this), mark);
  }
};
struct Cached {
  int value = 0, cache = 0;
  template <class Archive>
  void serialize(Archive& archive) {
    archive(value);
  }
};

template <class T>
bool returns(const T& value) {
  return unpack<T>(pack(value).bytes()) == value;
}

template <class Call>
std::string mismatch_of(Call call) {
  try {
    call();
  } catch (const skipring::Error& error) {
    if (error.code() == skipring::Errc::mismatch) return error.what();
  }
  return {};
}

template <class T>
bool is_refused_bare(const Bytes& bytes) {
  return !mismatch_of([&] { skipring::detail::unpack_from<T>(bytes); }).empty();
}

Shape house() {
  return {"house", {1, 2}, {{"door", {3, 4}, {}}, {"", {5, 6}, {{"pane", {}, {}}}}}};
}

TEST_CASE("values come back as they were packed") {
  CHECK(returns(-1.5));
  CHECK(returns(Colour::green));
  CHECK(returns(Point{1, 2}));
  CHECK(returns(std::string("a\0b", 3)));
  CHECK(returns(std::vector<int>{}));
  CHECK(returns(std::vector{true, false, true}));
  CHECK(returns(std::vector<Point>(1000, {3, 4})));
  CHECK(returns(std::map<std::string, std::set<Colour>>{{"a", {Colour::red}}, {"b", {}}}));
  CHECK(returns(std::tuple(std::optional(Point{1, 2}), std::array<Point, 2>{{{3, 4}, {5, 6}}})));
  CHECK(returns(std::pair(std::vector<Nothing>(1000), 7)));
  CHECK(returns(house()));
  CHECK(unpack<std::string>(pack("text").bytes()) == "text");
  const auto marked = unpack<Marked>(pack(Marked{{1, 2}, std::make_unique<int>(3)}).bytes());
  CHECK(marked.y + *marked.mark == 5);
}

TEST_CASE("serialize() counts even where a struct could be copied") {
  const auto copy = unpack<Cached>(pack(Cached{1, 2}).bytes());
  CHECK(copy.value == 1);
  CHECK(copy.cache == 0);
}

TEST_CASE("another type of the same size is a mismatch that names the type") {
  const std::string what = mismatch_of([] { unpack<float>(pack(1).bytes()); });
  CHECK(what.find("float") != std::string::npos);
  CHECK(what.find("another type") != std::string::npos);
}

TEST_CASE("every changed bit and every cut is an error") {
  const skipring::Payload packed = pack(house());
  for (std::size_t bit = 0; bit < 8 * packed.size(); ++bit) {
    Bytes bytes(packed.bytes().begin(), packed.bytes().end());
    bytes[bit / 8] ^= std::byte{1} << (bit % 8);
    CHECK(!mismatch_of([&] { unpack<Shape>(bytes); }).empty());
    CHECK(!mismatch_of([&] { unpack<Shape>(packed.bytes().first(bit / 8)); }).empty());
  }
}

TEST_CASE("a false length is refused before it is allocated, also without a checksum") {
  Bytes huge;
  skipring::detail::pack_into(huge, std::uint64_t{1}, std::uint64_t{1} << 45);
  CHECK(is_refused_bare<std::vector<std::string>>(huge));
  CHECK(is_refused_bare<std::list<std::vector<Nothing>>>(huge));
  Bytes plausible;
  skipring::detail::pack_into(plausible, std::uint64_t{1} << 20);
  plausible.resize(2 << 20);
  CHECK(is_refused_bare<std::vector<std::array<char, 1 << 24>>>(plausible));
  CHECK(is_refused_bare<std::string>(plausible));  // bytes are left over
}

TEST_CASE("a bool or a bit that is neither 0 nor 1 is refused, also without a checksum") {
  using Flags = std::pair<bool, bool>;
  CHECK_FALSE(is_refused_bare<Flags>({std::byte{0}, std::byte{1}}));
  CHECK(is_refused_bare<Flags>({std::byte{0}, std::byte{2}}));
  Bytes text;
  skipring::detail::pack_into(text, cereal::bitset_detail::type::string, std::string("012"));
  CHECK(is_refused_bare<std::bitset<3>>(text));
}

TEST_CASE("bare values take just their own bytes") {
  using namespace skipring::detail;
  with_packed(
      [](std::span<const std::byte> bytes) {
        CHECK(bytes.size() == 9);
        CHECK((unpack_all<char, Point>(bytes) == std::tuple('a', Point{1, 2})));
      },
      'a', Point{1, 2});
  with_packed([](auto bytes) { CHECK((unpack_all<int, Shape>(bytes) == std::tuple(1, house()))); },
              1, house());
  with_packed([](auto bytes) { CHECK(bytes.empty()); });
}

}  // namespace
