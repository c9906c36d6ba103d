// What the tests of the bookmark layer share. Most have rank 0 send and rank 1 receive.
#pragma once

#include "support/mpi.hpp"

#include <skipring/bookmark.hpp>

#include <doctest/doctest.h>

#include <numeric>
#include <optional>

namespace traffic {

namespace bookmark = skipring::bookmark;
using skipring::Errc;

/// More ints than any MPI sends before their receive is posted.
constexpr int many = 100'000;

inline bool sender() { return test::rank() == 0; }
inline bool receiver() { return test::rank() == 1; }
inline bookmark::Held drain() { return bookmark::drain(MPI_COMM_WORLD); }

/// A duplicate of MPI_COMM_WORLD that returns errors.
class Comm {
 public:
  explicit Comm(const char* name = nullptr) {
    MPI_Request request{};
    MPI_Comm_idup(MPI_COMM_WORLD, &comm_, &request);
    test::wait(request);
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
    if (name != nullptr) MPI_Comm_set_name(comm_, name);
  }
  Comm(const Comm&) = delete;
  Comm& operator=(const Comm&) = delete;
  ~Comm() { free(); }

  void free() {
    if (comm_ != MPI_COMM_NULL) MPI_Comm_free(&comm_);
  }
  operator MPI_Comm() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

inline std::vector<int> counting(int count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// From rank 0 to rank 1; does nothing elsewhere. One int never waits for its receive.
inline void put(int value, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  if (sender()) MPI_Send(&value, 1, MPI_INT, 1, tag, comm);
}

inline int get(int source, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  int value = -1;
  CHECK(MPI_Recv(&value, 1, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE) == MPI_SUCCESS);
  return value;
}

/// Drains, and checks that rank 1 holds so many messages and the others none.
inline void expect_held(std::size_t messages) {
  CHECK(drain().messages == (receiver() ? messages : 0));
}

inline void expect_status(const MPI_Status& status, int source, int tag, int ints) {
  int count = -1;
  int cancelled = -1;
  MPI_Get_count(&status, MPI_INT, &count);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(status.MPI_SOURCE == source);
  CHECK(status.MPI_TAG == tag);
  CHECK(count == ints);
  CHECK(cancelled == 0);
}

inline int error_class(int code) {
  int kind = 0;
  MPI_Error_class(code, &kind);
  return kind;
}

inline void expect_error(Errc code, const std::string& words, const std::function<void()>& call) {
  try {
    call();
    FAIL_CHECK("no error, though one was expected about: " << words);
  } catch (const skipring::Error& error) {
    const std::string text = error.what();
    CHECK_MESSAGE(error.code() == code, text);
    CHECK_MESSAGE(text.find(words) != std::string::npos, text);
  }
}

}  // namespace traffic
