// A whole small job for each input, which says how to change its frames. Thorough, and slow.
#include "../tampering.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  skipring::test::Tampering(std::as_bytes(std::span(data, size))).run();
  return 0;
}
