#include <skipring/toolkit/byte_pool.hpp>
#include <skipring/toolkit/typed_pool.hpp>

namespace skipring {
namespace features::pool {

struct PayloadCodec {
  static void pack(std::vector<std::byte>& out, const Payload& payload) {
    out.insert(out.end(), payload.bytes().begin(), payload.bytes().end());
  }
  template <class>
  static Payload unpack(BytePool::Bytes bytes) {
    return {bytes};
  }
};

using PayloadPool = detail::TypedPool<Payload, Payload, PayloadCodec>;

namespace {

class PayloadContext final : public BytePool::Context {
 public:
  explicit PayloadContext(PayloadPool::Context& typed) : typed_(typed) {}
  void spawn(Payload job, std::int64_t priority) override {
    typed_.spawn(std::move(job), priority);
  }
  void add(Payload amount) override { typed_.add(std::move(amount)); }

 private:
  PayloadPool::Context& typed_;
};

PayloadPool::Work adapt(std::function<void(BytePool::Bytes, BytePool::Context&)> work) {
  if (!work) return nullptr;
  return [work = std::move(work)](const Payload& job, PayloadPool::Context& typed) {
    PayloadContext context(typed);
    work(job.bytes(), context);
  };
}

PayloadPool::Combine adapt(std::function<Payload(BytePool::Bytes, BytePool::Bytes)> combine) {
  if (!combine) return nullptr;
  return [combine = std::move(combine)](const Payload& a, const Payload& b) {
    return combine(a.bytes(), b.bytes());
  };
}

}  // namespace
}  // namespace features::pool

struct BytePool::State : features::pool::PayloadPool {
  using TypedPool::TypedPool;
};

BytePool::BytePool(Service& service, std::string name, const std::string& format,
                   std::function<void(Bytes, Context&)> work, Payload identity,
                   std::function<Payload(Bytes, Bytes)> combine, PoolOptions options)
    : state_(std::make_unique<State>(service, std::move(name), "bytes: " + format,
                                     features::pool::adapt(std::move(work)), std::move(identity),
                                     features::pool::adapt(std::move(combine)), options)) {}

BytePool::~BytePool() = default;

Payload BytePool::run(std::vector<Payload> roots) { return state_->run(std::move(roots)); }

}  // namespace skipring
