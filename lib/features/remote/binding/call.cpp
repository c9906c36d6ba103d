#include "features/remote/binding/call.hpp"

#include "features/remote/binding/endpoint.hpp"

namespace skipring::features::remote {
namespace {

using detail::AnswerType;

class PlainCall final : public Call {
 public:
  PlainCall(std::weak_ptr<runtime::Promises> maker, Endpoint& endpoint, std::size_t size)
      : Call(std::move(maker), endpoint), size_(size) {}

  void take(int /*rank*/, const wire::Slice& /*owner*/, wire::Bytes answer) override {
    if (answer.size() != size_) throw wire::Malformed("an answer has the wrong size");
    std::ranges::copy(answer, value_.begin());
  }
  const void* value() const override {
    Call::value();  // throws if the call has failed
    return value_.data();
  }

 private:
  std::size_t size_;
  alignas(double) std::array<std::byte, AnswerType::largest_plain_bytes> value_{};
};

/// Unpacking may run the application's code, so the progress thread leaves it to a reader (T2).
class PackedCall final : public Call {
 public:
  PackedCall(std::weak_ptr<runtime::Promises> maker, Endpoint& endpoint, AnswerType type)
      : Call(std::move(maker), endpoint), type_(type) {}

  void take(int rank, const wire::Slice& owner, wire::Bytes answer) override {
    answer_ = detail::Access::content(wire::compact(owner, answer), rank);
  }
  const void* value() const override {
    Call::value();  // throws if the call has failed
    const std::lock_guard lock(mutex_);
    if (!value_) {
      value_ = type_.unpack(answer_);
      answer_ = {};
    }
    return value_.get();
  }

 private:
  AnswerType type_;
  mutable std::mutex mutex_;
  mutable Content answer_;
  mutable std::shared_ptr<const void> value_;
};

}  // namespace

std::shared_ptr<Call> Call::make(const runtime::Promises& promises, Endpoint& endpoint,
                                 AnswerType type) {
  if (type.unpack != nullptr) return promises.make<PackedCall>(endpoint, type);
  if (type.plain_bytes > AnswerType::largest_plain_bytes) {
    throw Error(Errc::invalid_argument, "an answer of that size must be unpacked");
  }
  return promises.make<PlainCall>(endpoint, type.plain_bytes);
}

void Call::then(Task task) {
  runtime::refuse_in_forked_child();
  const std::shared_ptr<runtime::Promises> service = maker();
  if (!service) return task();
  FutureState::then(
      [pin = std::make_shared<Endpoint::Pin>(endpoint_), task = std::move(task)] { task(); });
}

}  // namespace skipring::features::remote
