#pragma once

#include <skipring/payload.hpp>
#include <skipring/toolkit/untyped_pool.hpp>

#include <functional>

namespace skipring {

/// A WorkPool whose jobs and totals are bytes, for bindings to other languages. It needs no cereal.
/// `work` and `combine` run only on the threads that run jobs.
class SKIPRING_API BytePool {
 public:
  using Bytes = std::span<const std::byte>;

  class Context {
   public:
    virtual void spawn(Payload job, std::int64_t priority) = 0;
    virtual void add(Payload amount) = 0;

   protected:
    ~Context() = default;
  };

  /// `format` says what the bytes mean, and is compared between ranks.
  BytePool(Service& service, std::string name, const std::string& format,
           std::function<void(Bytes job, Context&)> work, Payload identity,
           std::function<Payload(Bytes, Bytes)> combine, PoolOptions options = {});
  BytePool(const BytePool&) = delete;
  BytePool& operator=(const BytePool&) = delete;
  ~BytePool();

  /// See WorkPool::run().
  Payload run(std::vector<Payload> roots);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skipring
