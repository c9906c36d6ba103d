// Takes the application's own MPI messages off the wire, so that a checkpoint loses none.
// Link with skipring-bookmark, ahead of MPI: it sees the program's calls through MPI's profiling
// interface. docs/bookmark.md lists what it covers. Every function here is thread-safe.
#pragma once

#include <skipring/error.hpp>
#include <skipring/service.hpp>

#include <mpi.h>

#include <chrono>
#include <cstddef>
#include <span>
#include <vector>

namespace skipring::bookmark {

/// What a rank holds: messages that the application has yet to receive, and their payload bytes.
struct Held {
  std::size_t messages = 0;
  std::size_t bytes = 0;
  bool operator==(const Held&) const = default;
};

struct DrainOptions {
  /// A drain that misses messages fails once none has arrived anywhere for this long. It waits ten
  /// times as long if they may be in the middle of arriving in a posted receive.
  std::chrono::milliseconds patience = std::chrono::seconds(10);
};

/// Collective over the service's members, waits. Quiesces the service, lets posted receives
/// complete, and takes every other message that was sent into this library's memory, where later
/// receives and probes find it. Other threads' point-to-point calls pause meanwhile.
///
/// Fails on all ranks alike, keeping every message: with `unsupported` if something that is not
/// covered is open, and with `mismatch` if a message cannot be accounted for.
SKIPRING_API Held drain(Service& service, DrainOptions options = {});
/// The same without a service: a collective call on the intracommunicator `ranks`. It drains the
/// traffic between those ranks on all communicators.
SKIPRING_API Held drain(MPI_Comm ranks, DrainOptions options = {});

/// What this rank holds now.
SKIPRING_API Held held();

/// This rank's held messages, with a format version and a checksum. They stay held.
[[nodiscard]] SKIPRING_API std::vector<std::byte> save();

/// Holds again what the same rank of an earlier job saved. Not collective. Call it before the first
/// receive or probe that should see one of the messages.
///
/// Changes nothing if it fails: with `mismatch` for another job size or rank, and with
/// `invalid_argument` if the bytes are damaged, other messages are held, or a receive that is
/// already posted would have matched.
SKIPRING_API Held restore(std::span<const std::byte> bytes);

}  // namespace skipring::bookmark
