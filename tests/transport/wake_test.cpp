// The socket by which other nodes wake a process. It runs on two pretend nodes.
#include <skipring/skipring.hpp>

#include "support/mpi.hpp"
#include "support/wait.hpp"
#include "transport/doorbell.hpp"
#include "transport/wake/waker.hpp"

#include <arpa/inet.h>
#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace skipring::transport {
namespace {

bool has_udp_socket() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    int protocol = 0;
    socklen_t size = sizeof protocol;
    getsockopt(std::stoi(entry.path().filename()), SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
    if (protocol == IPPROTO_UDP) return true;
  }
  return false;
}

/// How many datagrams the kernel has dropped at a port, or nothing if no socket has it.
std::optional<int> drops_at(std::uint16_t port) {
  std::ifstream table("/proc/self/net/udp");
  std::string line;
  for (std::getline(table, line); std::getline(table, line);) {
    std::istringstream words(line);
    const std::vector<std::string> fields{std::istream_iterator<std::string>(words), {}};
    if (std::stoi(fields.at(1).substr(9), nullptr, 16) == ntohs(port))
      return std::stoi(fields.back());
  }
  return std::nullopt;
}

void send_to_own_port(std::uint16_t port, std::span<const std::byte> bytes) {
  const threads::Descriptor sender(socket(AF_INET, SOCK_DGRAM, 0));
  sockaddr_in to{};
  to.sin_family = AF_INET;
  to.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  to.sin_port = port;
  REQUIRE(sendto(sender.get(), bytes.data(), bytes.size(), 0, reinterpret_cast<sockaddr*>(&to),
                 sizeof to) == std::ssize(bytes));
}

/// Returns how many it sent.
int send_strays(const WakeAddress& address) {
  std::vector<std::byte> bytes(1400);
  std::memcpy(bytes.data(), &address.token, sizeof address.token);
  for (const std::size_t size : {0, 1, 7, 9, 1400})
    send_to_own_port(address.port, {bytes.data(), size});
  for (int bit = 0; bit < 64; ++bit) {
    const std::array wrong{address.token ^ (std::uint64_t{1} << bit)};
    send_to_own_port(address.port, std::as_bytes(std::span(wrong)));
  }
  return 5 + 64;
}

void exchange_messages(Service& service, int count) {
  for (int i = 0; i < count; ++i) {
    service.send(1 - service.rank(), Payload::of(i));
    REQUIRE(service.inbox().pop().value().as<int>() == i);
  }
}

WakeAddress host_with(std::initializer_list<const char*> addresses) {
  WakeAddress host;
  for (std::size_t i = 0; const char* address : addresses) {
    host.interfaces[i++] = {inet_addr(address), inet_addr("255.255.255.0")};
  }
  return host;
}

TEST_CASE("a peer is woken on a network that both hosts are in") {
  const WakeAddress own = host_with({"172.17.0.1", "10.0.1.5"});
  CHECK(choose_address(own, host_with({"172.17.0.1", "10.0.9.6", "10.0.1.6"})) ==
        inet_addr("10.0.1.6"));
  CHECK(choose_address(own, host_with({"172.17.0.1", "10.0.9.6"})) == inet_addr("10.0.9.6"));
  CHECK(choose_address(own, host_with({"172.17.0.1"})) == 0);
  CHECK(choose_address(own, own) == htonl(INADDR_LOOPBACK));
}

TEST_CASE("the kernel drops every datagram but the token") {
  const auto socket = WakeSocket::share();
  REQUIRE(socket);
  const WakeAddress address = socket->address();
  const std::uint32_t knocks = Doorbell::own().knocks();
  const int strays = send_strays(address);
  test::wait_until([&] { return drops_at(address.port) == strays; });
  CHECK_FALSE(socket->is_reached());
  CHECK(Doorbell::own().knocks() == knocks);

  socket->send(htonl(INADDR_LOOPBACK), address.port, address.token);
  test::wait_until([&] { return Doorbell::own().knocks() == knocks + 1; });
  CHECK(socket->is_reached());
}

TEST_CASE("a frame after a silence comes with a knock, and the socket closes with the service") {
  std::uint16_t port = 0;
  {
    Service service(MPI_COMM_WORLD);
    CHECK(has_udp_socket());
    port = WakeSocket::share()->address().port;
    test::wait_until([] { return WakeSocket::share()->is_reached(); });
    test::barrier();
    std::this_thread::sleep_for(2 * Waker::long_silence);  // the silence under test
    const std::uint32_t knocks = Doorbell::own().knocks();
    test::barrier();
    exchange_messages(service, 1);
    test::wait_until([&] { return Doorbell::own().knocks() != knocks; });
  }
  CHECK_FALSE(drops_at(port));
}

TEST_CASE("stray datagrams and false alarms change no message") {
  Service service(MPI_COMM_WORLD);
  const auto socket = WakeSocket::share();
  const WakeAddress address = socket->address();
  for (int round = 0; round < 20; ++round) {
    send_strays(address);
    socket->send(htonl(INADDR_LOOPBACK), address.port, address.token);
    exchange_messages(service, 10);
  }
  CHECK_FALSE(service.inbox().pop_until_quiet());
  CHECK(service.stats().messages_received == 200);
}

TEST_CASE("a rank that turns the socket off opens none, and polling finds the messages") {
  const bool opens = test::rank() == 0;
  Service service(MPI_COMM_WORLD, {.tuning = {.wake_socket = opens}});
  CHECK(has_udp_socket() == opens);
  std::this_thread::sleep_for(2 * Waker::long_silence);
  exchange_messages(service, 3);
  if (opens) CHECK_FALSE(WakeSocket::share()->is_reached());
}

TEST_CASE("a service on one node opens no socket") {
  const Service service(MPI_COMM_SELF);
  CHECK_FALSE(has_udp_socket());
}

}  // namespace
}  // namespace skipring::transport
