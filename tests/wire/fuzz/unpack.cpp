// unpack(). An input is the number of a type, and a value's bytes, which get a sound envelope. They
// must give `mismatch`, or a value that can be packed and unpacked again.
#include <skipring/toolkit/pack.hpp>

namespace {

using namespace skipring;

struct Point {
  float x;
  short y;
};

struct Branch {
  std::string name;
  std::vector<Branch> children;
  std::unique_ptr<Branch> next;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, children, next);
  }
};

template <class T>
void try_as(std::vector<std::byte>& bytes) {
  detail::seal(bytes, detail::packed_type<T>());
  std::optional<Payload> again;
  try {
    again = pack(unpack<T>(bytes));
  } catch (const Error& error) {
    if (error.code() != Errc::mismatch) throw;
  }
  if (again) unpack<T>(again->bytes());
}

constexpr std::array types{
    try_as<Point>,
    try_as<Branch>,
    try_as<std::vector<std::vector<Point>>>,
    try_as<std::map<std::string, std::optional<std::u16string>>>,
    try_as<std::tuple<bool, std::vector<bool>, std::bitset<9>, std::deque<std::monostate>>>,
    try_as<std::list<std::variant<int, std::string, std::unordered_set<char>>>>,
    try_as<std::vector<std::shared_ptr<std::string>>>};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  std::vector<std::byte> bytes(detail::envelope_bytes + size - 1);
  std::memcpy(bytes.data() + detail::envelope_bytes, data + 1, size - 1);
  types[data[0] % types.size()](bytes);
  return 0;
}
