#include "transport/survival/ucx_sends.hpp"

#include "loader/objects.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

namespace skipring::transport::ucx_sends {
namespace {

enum class Mode { standard, synchronous };

/// Of the endpoint, the buffer, the count, the tag and the parameters.
using TagSend = void* (*)(void*, const void*, std::size_t, std::uint64_t, const void*);

template <Mode Which>
constexpr const char* send_name =
    Which == Mode::standard ? "ucp_tag_send_nbx" : "ucp_tag_send_sync_nbx";
template <Mode>
std::atomic<TagSend> real_send = nullptr;

constinit thread_local bool refused = false;

// UCX returns a request, null for a send that is done, or an error as a small negative number.
template <Mode Which>
void* guarded_send(void* endpoint, const void* buffer, std::size_t count, std::uint64_t tag,
                   const void* parameters) {
  constexpr std::intptr_t last_error = -100;  // UCS_ERR_LAST
  void* const result = real_send<Which>.load()(endpoint, buffer, count, tag, parameters);
  const auto status = reinterpret_cast<std::intptr_t>(result);
  if (status >= 0 || status < last_error) return result;
  refused = true;
  return nullptr;
}

template <Mode Which>
void redirect_send() {
  void* const real = dlsym(RTLD_DEFAULT, send_name<Which>);
  if (real == nullptr) return;
  real_send<Which> = reinterpret_cast<TagSend>(real);
  loader::redirect(send_name<Which>, real, reinterpret_cast<void*>(guarded_send<Which>));
}

// MVAPICH 4 stands on MPICH 4.3.
bool has_fault(const MpiLibrary& mpi) {
  const int minor = mpi.vendor == MpiLibrary::Vendor::mvapich ? 0 : 3;
  return mpi.has_ucx() && mpi.version >= MpiLibrary::Version{4, minor};
}

}  // namespace

bool cannot_be_guarded(const MpiLibrary& mpi) {
  return has_fault(mpi) && dlsym(RTLD_DEFAULT, send_name<Mode::standard>) == nullptr;
}

void guard(const MpiLibrary& mpi) {
  if (!has_fault(mpi)) return;
  static std::once_flag redirected;
  std::call_once(redirected, [] {
    loader::stay_loaded();
    redirect_send<Mode::standard>();
    redirect_send<Mode::synchronous>();
  });
}

bool take_refusal() { return std::exchange(refused, false); }

}  // namespace skipring::transport::ucx_sends
