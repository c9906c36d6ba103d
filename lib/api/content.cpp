// The parts of Payload and Content that are not inline.
#include <skipring/error.hpp>
#include <skipring/message.hpp>

#include "wire/buffer.hpp"

namespace skipring {

Payload::Payload(std::vector<std::byte>&& bytes) {
  if (bytes.size() <= small_.size()) {
    assign(bytes);
  } else {
    large_ = wire::adopt(std::move(bytes));
  }
}

void Payload::assign_large(std::span<const std::byte> bytes) { large_ = wire::copy_of(bytes); }

void Payload::assign_text(const char* text) {
  if (text == nullptr) {
    throw Error(Errc::invalid_argument,
                "the payload's text is a null pointer; for none, pass \"\"");
  }
  assign(wire::bytes_of(text));
}

void Content::throw_wrong_size(std::size_t value_bytes, bool many) const {
  throw Error(Errc::invalid_argument,
              "the content from rank " + std::to_string(origin_) + " has " +
                  std::to_string(bytes_.size()) + " bytes, but " +
                  (many ? "as_vector() needs a multiple of " : "as() needs exactly ") +
                  std::to_string(value_bytes) + ": read it as the type that was sent");
}

}  // namespace skipring
