// The C functions of WorkPool.
#include <skipring/toolkit/pool.h>
#include <skipring/toolkit/byte_pool.hpp>

#include "c/boundary.hpp"
#include "c/objects.hpp"

using namespace skipring::c;
using skipring::BytePool;
using skipring::Payload;

struct skipring_pool : BytePool {
  using BytePool::BytePool;
  std::size_t total_size = 0;
};

struct skipring_pool_context {
  BytePool::Context& pool;
  std::size_t total_size;
  std::exception_ptr failure{};

  template <class Call>
  void attempt(Call call) {
    try {
      call();
    } catch (...) {
      failure = std::current_exception();
      throw;
    }
  }
};

namespace {

Payload sum_of_int64(BytePool::Bytes a, BytePool::Bytes b) {
  std::uint64_t first = 0, second = 0;  // unsigned, so that an overflow wraps
  std::memcpy(&first, a.data(), sizeof first);
  std::memcpy(&second, b.data(), sizeof second);
  return Payload::of(first + second);
}

std::function<Payload(BytePool::Bytes, BytePool::Bytes)> combiner_of(
    const skipring_pool_options& options) {
  if (options.combine == nullptr) return sum_of_int64;
  return [options](BytePool::Bytes total, BytePool::Bytes amount) {
    // Copies, because these are aligned for any type.
    std::vector<std::byte> result(total.begin(), total.end()), added(amount.begin(), amount.end());
    call_back(options.combine, result.data(), added.data(), options.context);
    return Payload(std::move(result));
  };
}

void check_pool_options(const skipring_pool_options& options) {
  constexpr std::size_t most_total_bytes = std::size_t{1} << 30;
  if (options.work == nullptr) throw_null("options->work");
  const bool fits = options.combine == nullptr
                        ? options.total_size == sizeof(std::int64_t)
                        : options.total_size > 0 && options.total_size <= most_total_bytes;
  if (!fits) {
    throw_invalid("total_size is " + std::to_string(options.total_size) +
                  ", and must be from 1 to 2^30 with a function to combine, and 8 without");
  }
}

}  // namespace

skipring_status skipring_pool_create(skipring_service* service, const char* name,
                                     const skipring_pool_options* options, skipring_pool** pool) {
  return guarded(__func__, [&] {
    auto& result = output(pool, "pool");
    const auto chosen = read_struct(&required(options, "options"), skipring_default_pool_options(),
                                    "skipring_pool_options");
    check_pool_options(chosen);
    const auto work = [chosen](BytePool::Bytes job, BytePool::Context& typed) {
      skipring_pool_context context{typed, chosen.total_size};
      call_back(chosen.work, job.data(), job.size(), &context, chosen.context);
      if (context.failure) std::rethrow_exception(context.failure);
    };
    auto made = std::make_unique<skipring_pool>(
        service_of(service), &required(name, "name"),
        "a total of " + std::to_string(chosen.total_size), work,
        chosen.identity != nullptr ? Payload(bytes_of(chosen.identity, chosen.total_size))
                                   : Payload(std::vector<std::byte>(chosen.total_size)),
        combiner_of(chosen), skipring::PoolOptions{chosen.threads, chosen.stop});
    made->total_size = chosen.total_size;
    result = made.release();
  });
}

skipring_status skipring_pool_destroy(skipring_pool* pool) {
  return guarded(__func__, [&] { reclaim(pool, "pool"); });
}

skipring_status skipring_pool_run(skipring_pool* pool, const skipring_job* roots, size_t count,
                                  void* total) {
  return guarded(__func__, [&] {
    skipring_pool& self = required(pool, "pool");
    if (total == nullptr) throw_null("total");
    if (count > 0 && roots == nullptr) throw_null("roots");
    std::vector<Payload> jobs;
    jobs.reserve(count);
    for (const skipring_job& root : std::span(roots, count)) {
      jobs.emplace_back(bytes_of(root.data, root.size));
    }
    std::memcpy(total, self.run(std::move(jobs)).bytes().data(), self.total_size);
  });
}

skipring_status skipring_pool_spawn(skipring_pool_context* pool, const void* job, size_t size,
                                    int64_t priority) {
  return guarded(__func__, [&] {
    required(pool, "pool").attempt([&] { pool->pool.spawn(bytes_of(job, size), priority); });
  });
}

skipring_status skipring_pool_add(skipring_pool_context* pool, const void* amount) {
  return guarded(__func__, [&] {
    required(pool, "pool").attempt([&] { pool->pool.add(bytes_of(amount, pool->total_size)); });
  });
}
