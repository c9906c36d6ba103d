#include "features/pool/messages.hpp"

namespace skipring::features::pool::message {
namespace {

template <std::size_t kind = 0>
Body read_body(wire::Reader& reader, std::size_t wanted) {
  if constexpr (kind == std::variant_size_v<Body>) {
    throw wire::Malformed("a pool's message has the unknown kind " + std::to_string(wanted));
  } else {
    if (wanted != kind) return read_body<kind + 1>(reader, wanted);
    return reader.get<std::variant_alternative_t<kind, Body>>();
  }
}

}  // namespace

Slice encode(const Header& header, const Body& body) {
  wire::Writer writer;
  writer.put(header);
  writer.put(static_cast<std::uint8_t>(body.index()));
  std::visit([&writer](const auto& fields) { writer.put(fields); }, body);
  return writer.finish();
}

std::pair<Header, Body> decode(const Slice& bytes) {
  wire::Reader reader(bytes);
  const auto header = reader.get<Header>();
  Body body = read_body(reader, reader.get<std::uint8_t>());
  reader.expect_done();
  return {header, std::move(body)};
}

}  // namespace skipring::features::pool::message
