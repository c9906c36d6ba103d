#pragma once

#include <skipring/toolkit/pack.hpp>
#include <skipring/toolkit/untyped_remote.hpp>

namespace skipring {

template <class Signature>
class Remote;

/// A function that any rank may call on any other. Its arguments and its result are of types that
/// pack() takes. Thread-safe.
///
/// Its destructor is collective: it keeps serving until all members have reached theirs or
/// shutdown(), and nothing of the object is in flight. So declare what the handler uses before it.
template <class R, class... A>
class Remote<R(A...)> {
 public:
  /// Does not wait. Objects of one name on different ranks form one. `handler` is a callback of the
  /// service, and may start before this returns. It gets one request at a time, in each caller's
  /// order.
  Remote(Service& service, std::string name, std::function<R(int origin, A...)> handler)
      : remote_(service, std::move(name), signature(), untyped(std::move(handler))) {}

  // Outside of callbacks, these three wait while this rank is over the object's window.

  /// The future throws `aborted` if the handler throws, and `rank_lost` if the rank dies first.
  Future<R> call(int rank, const A&... arguments) {
    Future<R> future;
    detail::with_packed([&](Bytes bytes) { remote_.call(rank, bytes, answer_type(), future); },
                        arguments...);
    return future;
  }
  /// There is no answer: if the handler throws, the service fails.
  void post(int rank, const A&... arguments) {
    detail::with_packed([&](Bytes bytes) { remote_.post(rank, bytes); }, arguments...);
  }
  /// Posts to every member, this one too.
  void post_all(const A&... arguments) {
    detail::with_packed([&](Bytes bytes) { remote_.post_all(bytes); }, arguments...);
  }

 private:
  using Bytes = detail::UntypedRemote::Bytes;

  static std::string signature() {
    std::string text = "(";
    text.append(detail::type_names<std::remove_cvref_t<A>...>()).append(")");
    if constexpr (!std::is_void_v<R>) text.append(" -> ").append(detail::type_names<R>());
    return text;
  }

  static detail::UntypedRemote::Handler untyped(std::function<R(int, A...)> handler) {
    if (!handler) return nullptr;
    return [handler = std::move(handler)](int origin, Bytes bytes,
                                          [[maybe_unused]] std::vector<std::byte>* answer) {
      auto arguments = detail::unpack_all<std::remove_cvref_t<A>...>(bytes);
      const auto invoke = [&](auto&... each) { return handler(origin, std::forward<A>(each)...); };
      if constexpr (std::is_void_v<R>) {
        std::apply(invoke, arguments);
      } else {
        const R result = std::apply(invoke, arguments);
        if (answer != nullptr) detail::pack_into(*answer, result);
      }
    };
  }

  static constexpr detail::AnswerType answer_type() {
    if constexpr (std::is_void_v<R>) {
      return {};
    } else if constexpr (detail::Plain<R> && alignof(R) <= alignof(double) &&
                         sizeof(R) <= detail::AnswerType::largest_plain_bytes) {
      return {.plain_bytes = sizeof(R)};
    } else {
      return {.unpack = [](const Content& answer) -> std::shared_ptr<const void> {
        return std::make_shared<R>(detail::unpack_from<R>(answer.bytes()));
      }};
    }
  }

  detail::UntypedRemote remote_;
};

}  // namespace skipring
