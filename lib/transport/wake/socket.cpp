#include "transport/wake/socket.hpp"

#include "threads/scheduling.hpp"
#include "threads/thread.hpp"
#include "transport/doorbell.hpp"

#include <ifaddrs.h>
#include <linux/filter.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <bit>
#include <mutex>
#include <random>
#include <system_error>

namespace skipring::transport {
namespace {

// However many datagrams come, the listener wakes no more often. The progress thread polls at
// least as often after a knock.
constexpr std::chrono::microseconds deaf_time(100);

void check_call(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
}

std::uint32_t ipv4_of(const sockaddr* address) {
  return reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr;
}

void list_interfaces(WakeAddress& own) {
  ifaddrs* first = nullptr;
  check_call(getifaddrs(&first));
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, freeifaddrs);
  std::size_t count = 0;
  for (const ifaddrs* at = first; at != nullptr && count < own.interfaces.size();
       at = at->ifa_next) {
    const bool is_usable = (at->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING;
    if (!is_usable || at->ifa_addr == nullptr || at->ifa_addr->sa_family != AF_INET) continue;
    own.interfaces[count++] = {ipv4_of(at->ifa_addr), ipv4_of(at->ifa_netmask)};
  }
}

// A UDP socket's filter sees the packet from the UDP header on, and loads words as big-endian.
void accept_only(int socket, std::uint64_t token) {
  constexpr std::uint32_t header = 8, whole = header + sizeof token;
  const auto words = std::bit_cast<std::array<std::uint32_t, 2>>(token);
  std::array<sock_filter, 8> steps{{
      BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, whole, 0, 5),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, header),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ntohl(words[0]), 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, header + 4),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ntohl(words[1]), 0, 1),
      BPF_STMT(BPF_RET | BPF_K, whole),
      BPF_STMT(BPF_RET | BPF_K, 0),
  }};
  const sock_fprog program{static_cast<unsigned short>(steps.size()), steps.data()};
  check_call(setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program));
}

}  // namespace

std::shared_ptr<WakeSocket> WakeSocket::share() noexcept {
  struct Shared {
    std::mutex mutex;
    std::weak_ptr<WakeSocket> socket;
  };
  try {
    // Never destroyed: a static service may outlive other statics.
    static Shared* const shared = std::make_unique<Shared>().release();
    const std::lock_guard lock(shared->mutex);
    std::shared_ptr<WakeSocket> socket = shared->socket.lock();
    if (!socket) shared->socket = socket = std::make_shared<WakeSocket>();
    return socket;
  } catch (const std::exception&) {
    return nullptr;
  }
}

WakeSocket::WakeSocket()
    : socket_(::socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      stop_(eventfd(0, EFD_CLOEXEC)) {
  check_call(socket_.get());
  check_call(stop_.get());
  std::random_device random;
  address_.token = std::uint64_t{random()} << 32 | random();
  accept_only(socket_.get(), address_.token);
  list_interfaces(address_);

  sockaddr_in bound{};
  bound.sin_family = AF_INET;
  socklen_t size = sizeof bound;
  check_call(bind(socket_.get(), reinterpret_cast<sockaddr*>(&bound), size));
  check_call(getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&bound), &size));
  address_.port = bound.sin_port;
  listener_ = threads::start_thread("skipring-wake", [this] { listen(); });
}

WakeSocket::~WakeSocket() {
  eventfd_write(stop_.get(), 1);
  listener_.join();
}

void WakeSocket::send(std::uint32_t address, std::uint16_t port, std::uint64_t token) const {
  sockaddr_in to{};
  to.sin_family = AF_INET;
  to.sin_addr.s_addr = address;
  to.sin_port = port;
  sendto(socket_.get(), &token, sizeof token, 0, reinterpret_cast<sockaddr*>(&to), sizeof to);
}

void WakeSocket::listen() {
  threads::use_short_slice(true);
  std::array<pollfd, 2> sources{{{socket_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
  while (sources[1].revents == 0) {
    if (poll(sources.data(), sources.size(), -1) <= 0 || sources[0].revents == 0) continue;
    reached_ = true;
    // A knock follows each datagram, however long this thread waits for a core in between.
    for (int taken = 0; taken < 1024 && recv(socket_.get(), nullptr, 0, 0) >= 0;) ++taken;
    Doorbell::own().knock();
    std::this_thread::sleep_for(deaf_time);
  }
}

}  // namespace skipring::transport
