// Not part of the interface: cereal's archives over bytes in memory.
#pragma once

#include <skipring/payload.hpp>
#include <skipring/toolkit/padding.hpp>

#include <bit>
#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/base_class.hpp>
#include <cereal/types/bitset.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/complex.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/forward_list.hpp>
#include <cereal/types/list.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/queue.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/stack.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/unordered_set.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

namespace skipring::detail {

/// A trivially copyable struct of which cereal knows nothing.
template <class T>
concept BareStruct =
    (std::is_class_v<T> || std::is_union_v<T>) && Sendable<T> &&
    !std::is_base_of_v<cereal::traits::detail::BaseCastBase, T> &&
    !std::is_base_of_v<cereal::detail::DeferredDataCore, T> &&
    !cereal::traits::is_output_serializable<T, cereal::BinaryOutputArchive>::value &&
    !cereal::traits::is_input_serializable<T, cereal::BinaryInputArchive>::value;

template <class T>
inline constexpr bool is_plain = std::is_arithmetic_v<T> || std::is_enum_v<T> || BareStruct<T>;
template <class T, std::size_t N>
inline constexpr bool is_plain<std::array<T, N>> = is_plain<T>;

/// A type that travels as its own bytes.
template <class T>
concept Plain = is_plain<T>;

// A reader believes in no more elements, over all containers, than it was given bytes. So a false
// length cannot make it allocate much. A writer pads for elements that take no bytes.

class Packer : public cereal::OutputArchive<Packer> {
 public:
  explicit Packer(std::vector<std::byte>& out, bool clears_padding = false)
      : OutputArchive(this), out_(out), start_(out.size()), clears_padding_(clears_padding) {}

  void write(const void* data, std::size_t size) {
    const auto* bytes = static_cast<const std::byte*>(data);
    out_.insert(out_.end(), bytes, bytes + size);
  }
  template <class T>
  void write_plain(const T* values, std::size_t count) {
    write(values, count * sizeof(T));
    if (clears_padding_) clear_padding<T>(std::span(out_).last(count * sizeof(T)));
  }
  void write_length(std::uint64_t length) {
    write(&length, sizeof length);
    elements_ += length;
  }
  void finish() { out_.resize(std::max(out_.size(), start_ + elements_)); }

 private:
  std::vector<std::byte>& out_;
  std::size_t start_;
  std::size_t elements_ = 0;
  bool clears_padding_;
};

/// Throws cereal::Exception.
class Unpacker : public cereal::InputArchive<Unpacker> {
 public:
  explicit Unpacker(std::span<const std::byte> bytes)
      : InputArchive(this), rest_(bytes), elements_left_(bytes.size()) {}

  void expect(std::size_t count, std::size_t size) const {
    if (count > rest_.size() / size) throw cereal::Exception("they end too soon");
  }
  void read(void* data, std::size_t size) {
    expect(size, 1);
    if (size > 0) std::memcpy(data, rest_.data(), size);
    rest_ = rest_.subspan(size);
  }
  std::size_t read_length() {
    std::uint64_t length = 0;
    read(&length, sizeof length);
    if (length > elements_left_) throw cereal::Exception("they hold an impossible length");
    elements_left_ -= length;
    return length;
  }
  void finish() const {
    if (!rest_.empty() && elements_left_ > 0) throw cereal::Exception("some are left over");
  }

 private:
  std::span<const std::byte> rest_;
  std::size_t elements_left_;
};

template <class T>
  requires std::is_arithmetic_v<T> || BareStruct<T>
void CEREAL_SAVE_FUNCTION_NAME(Packer& archive, const T& value) {
  archive.write_plain(std::addressof(value), 1);
}
template <class T>
  requires std::is_arithmetic_v<T> || BareStruct<T>
void CEREAL_LOAD_FUNCTION_NAME(Unpacker& archive, T& value) {
  if constexpr (std::same_as<T, bool>) {
    std::uint8_t byte = 0;
    archive.read(&byte, sizeof byte);
    if (byte > 1) throw cereal::Exception("they hold an impossible bool");
    value = byte == 1;
  } else {
    archive.read(std::addressof(value), sizeof value);
  }
}

template <class T>
concept PlainElement = Plain<T> && !std::same_as<T, bool>;

template <PlainElement T, class Allocator>
void CEREAL_SAVE_FUNCTION_NAME(Packer& archive, const std::vector<T, Allocator>& values) {
  archive.write_length(values.size());
  archive.write_plain(values.data(), values.size());
}
template <PlainElement T, class Allocator>
void CEREAL_LOAD_FUNCTION_NAME(Unpacker& archive, std::vector<T, Allocator>& values) {
  const std::size_t length = archive.read_length();
  archive.expect(length, sizeof(T));
  values.resize(length);
  archive.read(values.data(), length * sizeof(T));
}

template <class T>
void CEREAL_SAVE_FUNCTION_NAME(Packer& archive, const cereal::SizeTag<T>& tag) {
  archive.write_length(tag.size);
}
template <class T>
void CEREAL_LOAD_FUNCTION_NAME(Unpacker& archive, cereal::SizeTag<T>& tag) {
  tag.size = archive.read_length();
}

template <class T>
void CEREAL_SAVE_FUNCTION_NAME(Packer& archive, const cereal::BinaryData<T>& binary) {
  archive.write(binary.data, binary.size);
}
template <class T>
void CEREAL_LOAD_FUNCTION_NAME(Unpacker& archive, cereal::BinaryData<T>& binary) {
  archive.read(binary.data, binary.size);
}

template <class Archive, class T>
  requires std::same_as<Archive, Packer> || std::same_as<Archive, Unpacker>
void CEREAL_SERIALIZE_FUNCTION_NAME(Archive& archive, cereal::NameValuePair<T>& pair) {
  archive(pair.value);
}

}  // namespace skipring::detail

CEREAL_REGISTER_ARCHIVE(skipring::detail::Packer)
CEREAL_REGISTER_ARCHIVE(skipring::detail::Unpacker)
CEREAL_SETUP_ARCHIVE_TRAITS(skipring::detail::Unpacker, skipring::detail::Packer)
