// MPI's functions that wait for, test, cancel or free a request.
#include "bookmark/intercept.hpp"
#include "bookmark/transfer.hpp"

#include <array>

using namespace skipring::bookmark;

namespace {

/// An array that is on the stack when it is short.
template <class T>
class Scratch {
 public:
  explicit Scratch(int size) {
    if (size > static_cast<int>(short_.size())) long_.resize(static_cast<std::size_t>(size));
  }
  T* data() { return long_.empty() ? short_.data() : long_.data(); }
  T& operator[](int index) { return data()[index]; }

 private:
  std::array<T, 4> short_;
  std::vector<T> long_;
};

/// The application's statuses, or room for them: a wildcard's source and a cancellation show only
/// there.
class Statuses {
 public:
  Statuses(int count, MPI_Status* wanted)
      : ignored_(wanted == MPI_STATUSES_IGNORE), room_(ignored_ ? count : 0), wanted_(wanted) {}
  MPI_Status* get() { return ignored_ ? room_.data() : wanted_; }

 private:
  bool ignored_;
  Scratch<MPI_Status> room_;
  MPI_Status* wanted_;
};

/// Which requests a call has reported on: `count` of them, each with its entry in `statuses`.
struct Reported {
  int count;
  const int* indices;  ///< null for 0, 1, 2 ...
  MPI_Status* statuses;
  bool several;  ///< errors go into the statuses

  int index(int i) const { return indices != nullptr ? indices[i] : i; }
};

Reported one(bool done, const int* index, MPI_Status* status) {
  return {done && (index == nullptr || *index != MPI_UNDEFINED) ? 1 : 0, index, status, false};
}

bool in_status(int code) {
  int kind = MPI_SUCCESS;
  if (code != MPI_SUCCESS) PMPI_Error_class(code, &kind);
  return kind == MPI_ERR_IN_STATUS;
}

Reported some(int code, const int* count, const int* indices, MPI_Status* statuses) {
  const bool valid = (code == MPI_SUCCESS || in_status(code)) && *count != MPI_UNDEFINED;
  return {valid ? *count : 0, indices, statuses, true};
}

Reported all(int code, bool done, int count, MPI_Status* statuses) {
  return {(code == MPI_SUCCESS && done) || in_status(code) ? count : 0, nullptr, statuses, true};
}

/// Owns the operations of the requests that the calling thread is passing to MPI, which keeps a
/// drain from polling those requests at the same time.
class Claim {
 public:
  Claim(int count, MPI_Request* requests)
      : count_(requests != nullptr ? count : 0), requests_(requests), nodes_(count_) {
    Layer& state = layer();
    Lock lock(state.mutex);
    if (state.operations.empty()) return;
    // Skipring's own requests are not in the table, so its progress thread never waits here.
    if (state.draining && any_unsettled()) state.wait_for_drain(lock);
    for (int i = 0; i < count_; ++i) {
      nodes_[i] = state.operations.take(requests[i]);
      if (!nodes_[i]) continue;
      const Operation& operation = nodes_[i].mapped();
      empty_ = false;
      unsettled_ |= operation.unsettled();
      if (operation.delivery() != nullptr) {
        requests[i] = operation.extra->stand_in;
        served_ = true;
      }
    }
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    if (empty_) return;
    const Lock lock(layer().mutex);
    release_all();
  }

  bool empty() const { return empty_; }
  bool unsettled() const { return unsettled_; }

  /// Gives the receives that the layer served their statuses.
  void show(const Reported& reported) {
    for (int i = 0; served_ && i < reported.count; ++i) {
      if (const Delivery* delivery = delivery_at(reported.index(i))) {
        describe(reported.statuses[i], delivery->source, delivery->tag, delivery->bytes);
      }
    }
  }

  /// Ends the claim after a call that completes requests. Returns the code for the application.
  int complete(int code, const Reported& reported) {
    show(reported);
    const bool some_failed = reported.several && code != MPI_SUCCESS;
    const auto pending = [&](int i) {
      return some_failed && reported.statuses[i].MPI_ERROR == MPI_ERR_PENDING;
    };

    Pin keep;
    MPI_Comm failed_on = MPI_COMM_NULL;
    for (int i = 0; served_ && i < reported.count; ++i) {
      const Delivery* delivery = delivery_at(reported.index(i));
      if (delivery == nullptr || delivery->error == MPI_SUCCESS || pending(i)) continue;
      if (code == MPI_SUCCESS) {
        const auto& comm = nodes_[reported.index(i)].mapped().comm;
        keep = Pin(comm);
        failed_on = comm->handle;
        code = reported.several ? MPI_ERR_IN_STATUS : delivery->error;
        for (int k = 0; reported.several && k < reported.count; ++k) {
          reported.statuses[k].MPI_ERROR = MPI_SUCCESS;
        }
      }
      if (reported.several) reported.statuses[i].MPI_ERROR = delivery->error;
    }

    Lock lock(layer().mutex);
    for (int i = 0; i < reported.count; ++i) {
      if (Operations::Node& node = nodes_[reported.index(i)]; node && !pending(i)) {
        finish(node.mapped(), reported.statuses[i]);
      }
    }
    release_all();
    lock.unlock();
    return failed_on != MPI_COMM_NULL ? report(failed_on, code) : code;
  }

 private:
  bool any_unsettled() const {
    return std::any_of(requests_, requests_ + count_, [](MPI_Request request) {
      const Operation* operation = layer().operations.find(request);
      return operation != nullptr && operation->unsettled();
    });
  }

  const Delivery* delivery_at(int index) {
    return nodes_[index] ? nodes_[index].mapped().delivery() : nullptr;
  }

  static void finish(Operation& operation, const MPI_Status& status) {
    if (!operation.active) return;
    layer().settle(operation, status);
    operation.active = false;
    if (operation.kind != Operation::Kind::uncovered) return;
    if (!operation.open_until_freed) --layer().open[operation.call];
    if (operation.comm) operation.comm->building = false;
  }

  void release_all() {
    Layer& state = layer();
    for (int i = 0; i < count_; ++i) {
      Operations::Node& node = nodes_[i];
      if (!node) continue;
      Operation& operation = node.mapped();
      if (operation.delivery() != nullptr && operation.persistent) {
        requests_[i] = node.key();
        if (!operation.active) operation.extra->delivery.reset();
      }
      if (requests_[i] != MPI_REQUEST_NULL && state.operations.put_back(node)) continue;
      if (operation.is_open()) --state.open[operation.call];
      state.operations.recycle(std::move(node));
    }
    empty_ = true;
  }

  int count_;
  MPI_Request* requests_;
  Scratch<Operations::Node> nodes_;
  bool empty_ = true;
  bool unsettled_ = false;
  bool served_ = false;
};

/// Whether MPI will refuse the call, for a null pointer among its outputs.
template <class... Outputs>
bool malformed(const MPI_Status* status, const Outputs*... outputs) {
  return is_invalid(status) || ((outputs == nullptr) || ...);
}

}  // namespace

SKIPRING_INTERCEPT(MPI_Wait, request, status) {
  Claim claim(1, request);
  if (claim.empty() || malformed(status)) return PMPI_Wait(request, status);
  Statuses result(1, status);
  const int code = PMPI_Wait(request, result.get());
  return claim.complete(code, one(true, nullptr, result.get()));
}

SKIPRING_INTERCEPT(MPI_Test, request, flag, status) {
  Claim claim(1, request);
  if (claim.empty() || malformed(status, flag)) return PMPI_Test(request, flag, status);
  Statuses result(1, status);
  *flag = 0;
  const int code = PMPI_Test(request, flag, result.get());
  return claim.complete(code, one(*flag != 0, nullptr, result.get()));
}

SKIPRING_INTERCEPT(MPI_Waitany, count, requests, index, status) {
  Claim claim(count, requests);
  if (claim.empty() || malformed(status, index))
    return PMPI_Waitany(count, requests, index, status);
  Statuses result(1, status);
  *index = MPI_UNDEFINED;
  const int code = PMPI_Waitany(count, requests, index, result.get());
  return claim.complete(code, one(true, index, result.get()));
}

SKIPRING_INTERCEPT(MPI_Testany, count, requests, index, flag, status) {
  Claim claim(count, requests);
  if (claim.empty() || malformed(status, index, flag)) {
    return PMPI_Testany(count, requests, index, flag, status);
  }
  Statuses result(1, status);
  *index = MPI_UNDEFINED;
  const int code = PMPI_Testany(count, requests, index, flag, result.get());
  return claim.complete(code, one(true, index, result.get()));
}

SKIPRING_INTERCEPT(MPI_Waitsome, count, requests, done, indices, statuses) {
  Claim claim(count, requests);
  if (claim.empty() || malformed(statuses, done, indices)) {
    return PMPI_Waitsome(count, requests, done, indices, statuses);
  }
  Statuses results(count, statuses);
  const int code = PMPI_Waitsome(count, requests, done, indices, results.get());
  return claim.complete(code, some(code, done, indices, results.get()));
}

SKIPRING_INTERCEPT(MPI_Testsome, count, requests, done, indices, statuses) {
  Claim claim(count, requests);
  if (claim.empty() || malformed(statuses, done, indices)) {
    return PMPI_Testsome(count, requests, done, indices, statuses);
  }
  Statuses results(count, statuses);
  const int code = PMPI_Testsome(count, requests, done, indices, results.get());
  return claim.complete(code, some(code, done, indices, results.get()));
}

SKIPRING_INTERCEPT(MPI_Testall, count, requests, flag, statuses) {
  Claim claim(count, requests);
  if (claim.empty() || malformed(statuses, flag)) {
    return PMPI_Testall(count, requests, flag, statuses);
  }
  Statuses results(count, statuses);
  *flag = 0;
  const int code = PMPI_Testall(count, requests, flag, results.get());
  return claim.complete(code, all(code, *flag != 0, count, results.get()));
}

SKIPRING_INTERCEPT(MPI_Waitall, count, requests, statuses) {
  for (;;) {
    Claim claim(count, requests);
    if (claim.empty() || malformed(statuses)) return PMPI_Waitall(count, requests, statuses);
    Statuses results(count, statuses);
    int code = MPI_SUCCESS;
    int done = 0;
    if (count == 1 || !claim.unsettled()) {
      code = PMPI_Waitall(count, requests, results.get());
      done = 1;
    }
    // Blocking would hide a finished receive from a drain on another thread for as long as some
    // other request is unfinished. So poll, and give the claim up when a drain begins.
    while (code == MPI_SUCCESS && done == 0) {
      code = PMPI_Testall(count, requests, &done, results.get());
      if (layer().draining) break;
    }
    if (code != MPI_SUCCESS || done != 0) {
      return claim.complete(code, all(code, done != 0, count, results.get()));
    }
  }
}

SKIPRING_INTERCEPT(MPI_Request_get_status, request, flag, status) {
  Claim claim(1, &request);
  const int code = PMPI_Request_get_status(request, flag, status);
  if (code == MPI_SUCCESS && status != MPI_STATUS_IGNORE) {
    claim.show(one(*flag != 0, nullptr, status));
  }
  return code;
}

#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
namespace {

/// A claim puts stand-ins into the array, so it gets a copy of a constant one.
std::vector<MPI_Request> copy_of(int count, const MPI_Request requests[]) {
  if (count <= 0 || requests == nullptr) return {};
  return {requests, requests + count};
}

}  // namespace

SKIPRING_INTERCEPT(MPI_Request_get_status_any, count, requests, index, flag, status) {
  auto copy = copy_of(count, requests);
  Claim claim(count, copy.data());
  const int code = PMPI_Request_get_status_any(count, copy.data(), index, flag, status);
  if (code == MPI_SUCCESS && status != MPI_STATUS_IGNORE) {
    claim.show(one(*flag != 0, index, status));
  }
  return code;
}

SKIPRING_INTERCEPT(MPI_Request_get_status_some, count, requests, done, indices, statuses) {
  auto copy = copy_of(count, requests);
  Claim claim(count, copy.data());
  const int code = PMPI_Request_get_status_some(count, copy.data(), done, indices, statuses);
  if (statuses != MPI_STATUSES_IGNORE) claim.show(some(code, done, indices, statuses));
  return code;
}

SKIPRING_INTERCEPT(MPI_Request_get_status_all, count, requests, flag, statuses) {
  auto copy = copy_of(count, requests);
  Claim claim(count, copy.data());
  const int code = PMPI_Request_get_status_all(count, copy.data(), flag, statuses);
  if (statuses != MPI_STATUSES_IGNORE) {
    claim.show(all(code, code == MPI_SUCCESS && *flag != 0, count, statuses));
  }
  return code;
}
#endif

SKIPRING_INTERCEPT(MPI_Cancel, request) {
  Layer& state = layer();
  Lock lock(state.mutex);
  if (Operation* operation = request != nullptr ? state.operations.find(*request) : nullptr) {
    if (operation->delivery() != nullptr) return MPI_SUCCESS;  // too late: it has its message
    operation->cancelling = true;
  }
  lock.unlock();
  return PMPI_Cancel(request);
}

SKIPRING_INTERCEPT(MPI_Request_free, request) {
  if (request == nullptr) return PMPI_Request_free(request);
  Layer& state = layer();
  Lock lock(state.mutex);
  if (const Operation* known = state.operations.find(*request); known && known->unsettled()) {
    state.wait_for_drain(lock);
  }
  Operations::Node node = state.operations.take(*request);
  lock.unlock();
  if (!node) return PMPI_Request_free(request);

  Operation& operation = node.mapped();
  int code = MPI_SUCCESS;
  const bool pinned = operation.extra != nullptr;
  if (operation.unsettled()) {
    operation.extra.reset();
    state.adopt({std::exchange(*request, MPI_REQUEST_NULL), std::move(operation)});
  } else {
    code = PMPI_Request_free(request);
    if (code == MPI_SUCCESS && operation.persistent && operation.delivery() != nullptr) {
      PMPI_Request_free(&operation.extra->stand_in);
    }
    lock.lock();
    if (code != MPI_SUCCESS) {
      state.operations.put_back(node);
    } else if (operation.is_open()) {
      --state.open[operation.call];
    }
    lock.unlock();
  }
  node = {};
  if (pinned) state.free_unpinned();
  return code;
}
