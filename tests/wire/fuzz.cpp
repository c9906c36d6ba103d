// The libFuzzer target. docs/simulator.md says how to run it.
#include "tampering.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace skipring;
  const wire::Bytes input = std::as_bytes(std::span(data, size));
  try {
    const wire::Slice head = wire::copy_of(input);
    if (wire::has_body(head)) wire::label_of(head);
    for (wire::FrameReader reader(head); reader.next();) {
    }
  } catch (const wire::Malformed&) {  // NOLINT(bugprone-empty-catch): the expected end
  }
  test::Tampering(input).run();
  return 0;
}
