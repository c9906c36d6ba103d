#include <skipring/bookmark.h>
#include <skipring/bookmark.hpp>
#include <skipring/detail/c_status.hpp>

#include <cstdlib>
#include <cstring>
#include <new>

namespace bookmark = skipring::bookmark;
using skipring::c::guarded;

namespace {

void require_pointer(const void* pointer, const std::string& name) {
  if (pointer != nullptr) return;
  throw skipring::Error(skipring::Errc::invalid_argument, name + " must not be NULL");
}

void tell(bookmark::Held result, skipring_bookmark_held* held) {
  if (held != nullptr) *held = {result.messages, result.bytes};
}

}  // namespace

skipring_status skipring_bookmark_drain(skipring_service* service, skipring_bookmark_held* held) {
  return guarded(__func__, [&] {
    require_pointer(service, "service");
    // A service's handle is its address.
    tell(bookmark::drain(*reinterpret_cast<skipring::Service*>(service)), held);
  });
}

skipring_status skipring_bookmark_drain_comm(MPI_Comm ranks, skipring_bookmark_held* held) {
  return guarded(__func__, [&] { tell(bookmark::drain(ranks), held); });
}

skipring_status skipring_bookmark_save(void** data, size_t* size) {
  return guarded(__func__, [&] {
    require_pointer(data, "data");
    require_pointer(size, "size");
    *data = nullptr;
    *size = 0;
    const std::vector<std::byte> bytes = bookmark::save();
    *data = std::malloc(bytes.size());
    if (*data == nullptr) throw std::bad_alloc();
    std::memcpy(*data, bytes.data(), bytes.size());
    *size = bytes.size();
  });
}

skipring_status skipring_bookmark_restore(const void* data, size_t size,
                                          skipring_bookmark_held* held) {
  return guarded(__func__, [&] {
    if (size != 0) require_pointer(data, "data");
    tell(bookmark::restore({static_cast<const std::byte*>(data), size}), held);
  });
}
