#include "runtime/helpers.hpp"

#include <pthread.h>

#include <fstream>
#include <random>
#include <thread>

namespace test {
namespace {

// The length is prime, so no chunk or frame size is a multiple of it.
const std::vector<std::byte>& noise() {
  static const std::vector<std::byte> bytes = [] {
    std::minstd_rand random;
    std::vector<std::byte> made(65521);
    for (auto& byte : made) byte = static_cast<std::byte>(random() >> 8);
    return made;
  }();
  return bytes;
}

/// Calls `visit(offset, piece)` for the pieces that make up a pattern.
template <class Visit>
void for_each_piece(std::size_t size_bytes, std::size_t seed, Visit visit) {
  for (std::size_t offset = 0; offset < size_bytes;) {
    auto piece = std::span(noise()).subspan((seed * 7919 + offset) % noise().size());
    piece = piece.first(std::min(piece.size(), size_bytes - offset));
    visit(offset, piece);
    offset += piece.size();
  }
}

}  // namespace

Thrown thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const skipring::Error& error) {
    return {to_string(error.code()), error.what()};
  }
  return {};
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::vector<std::byte> pattern(std::size_t size_bytes, std::size_t seed) {
  std::vector<std::byte> bytes(size_bytes);
  for_each_piece(size_bytes, seed, [&](std::size_t offset, auto piece) {
    std::memcpy(&bytes[offset], piece.data(), piece.size());
  });
  return bytes;
}

bool is_pattern(std::span<const std::byte> bytes, std::size_t size_bytes, std::size_t seed) {
  bool same = bytes.size() == size_bytes;
  for_each_piece(size_bytes, seed, [&](std::size_t offset, auto piece) {
    same = same && std::memcmp(&bytes[offset], piece.data(), piece.size()) == 0;
  });
  return same;
}

skipring::Payload numbered(int number, std::size_t size_bytes) {
  std::vector<std::byte> bytes(size_bytes);
  std::memcpy(bytes.data(), &number, sizeof number);
  for_each_piece(size_bytes - sizeof number, number, [&](std::size_t offset, auto piece) {
    std::memcpy(&bytes[sizeof number + offset], piece.data(), piece.size());
  });
  // Both ways of making a payload get their turn.
  return number % 2 == 0 ? skipring::Payload(bytes) : skipring::Payload(std::move(bytes));
}

int number_of(const skipring::Content& content) {
  int number = -1;
  if (content.bytes().size() < sizeof number) return -1;
  std::memcpy(&number, content.bytes().data(), sizeof number);
  const auto rest = content.bytes().subspan(sizeof number);
  return is_pattern(rest, rest.size(), number) ? number : -1;
}

skipring::Tuning small_pieces() { return {.frame_bytes = 4096, .chunk_bytes = 16384}; }

std::vector<skipring::Message> drain(skipring::Inbox<skipring::Message>& inbox) {
  std::vector<skipring::Message> messages;
  while (auto message = inbox.try_pop()) messages.push_back(*message);
  return messages;
}

std::string describe(const skipring::Decision& decision) {
  using std::to_string;
  std::string line = to_string(decision.origin()) + "." + to_string(decision.id().number) +
                     " key " + std::string(decision.key()) + " bytes " +
                     to_string(std::hash<std::string_view>()(decision.text())) + " outcome " +
                     to_string(static_cast<int>(decision.outcome()));
  if (decision.approved()) {
    const auto tally = decision.tally();
    return line + " at " + to_string(decision.sequence()) + " tally " + to_string(tally.count) +
           " " + to_string(tally.min) + " " + to_string(tally.max) + " " + to_string(tally.sum);
  }
  return line + " by " + to_string(decision.rejected_by()) + " " + std::string(decision.reason());
}

void on_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(body, i);
}

void let_traffic_pass(skipring::Service& service, int rounds) {
  for (int i = 0; i < rounds; ++i) {
    service.broadcast("", {.channel = 255});
    service.flush().get();
  }
}

std::int64_t process_status(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field + ":")) return std::stoll(line.substr(field.size() + 1));
  }
  throw std::runtime_error("/proc/self/status has no " + field);
}

std::string thread_name() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

void Journal::add(std::string line) {
  const std::lock_guard lock(mutex_);
  lines_.push_back(std::move(line));
}

std::vector<std::string> Journal::lines() const {
  const std::lock_guard lock(mutex_);
  return lines_;
}

std::string Journal::text() const {
  std::string all;
  for (const auto& line : lines()) all += line + "\n";
  return all;
}

bool Journal::has_line(const std::vector<std::string>& parts) const {
  return std::ranges::any_of(lines(), [&](const auto& line) {
    return std::ranges::all_of(parts, [&](const auto& part) { return contains(line, part); });
  });
}

}  // namespace test
