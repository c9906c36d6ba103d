#include "observe/json.hpp"

#include <array>
#include <bit>
#include <cstdint>

namespace skipring::observe {
namespace {

/// The length of the well-formed UTF-8 sequence of several bytes that `text` starts with, or 0.
std::size_t utf8_sequence_bytes(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  std::uint32_t code = first & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<std::uint32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

}  // namespace

void append_json_string(std::string& json, std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  json += '"';
  while (!text.empty()) {
    const auto code = static_cast<unsigned char>(text[0]);
    std::size_t length = 1;
    if (code == '"' || code == '\\') {
      json += {'\\', text[0]};
    } else if (code < 0x20 || code == 0x7f) {
      json += {'\\', 'u', '0', '0', digits[code >> 4], digits[code & 15]};
    } else if (code < 0x80) {
      json += text[0];
    } else if (const std::size_t sequence = utf8_sequence_bytes(text); sequence > 0) {
      length = sequence;
      json += text.substr(0, length);
    } else {
      json += "\\ufffd";
    }
    text.remove_prefix(length);
  }
  json += '"';
}

}  // namespace skipring::observe
