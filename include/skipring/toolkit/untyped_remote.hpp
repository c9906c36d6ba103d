// Not part of the interface: a Remote over bytes. It needs no cereal.
#pragma once

#include <skipring/future.hpp>
#include <skipring/message.hpp>

#include <string>
#include <vector>

namespace skipring {

class Service;

namespace detail {

/// How the bytes of an answer become the value of its future.
struct AnswerType {
  /// Without `unpack` the bytes are the value, of this size and no more aligned than a double.
  static constexpr std::size_t largest_plain_bytes = 24;
  std::size_t plain_bytes = 0;
  /// Runs on the first thread that asks for the value.
  std::shared_ptr<const void> (*unpack)(const Content& answer) = nullptr;
};

/// All that Remote promises holds for this class too.
class SKIPRING_API UntypedRemote {
 public:
  using Bytes = std::span<const std::byte>;
  /// `arguments` are lent. It appends to the empty `answer`, which is null after a post.
  using Handler = std::function<void(int origin, Bytes arguments, std::vector<std::byte>* answer)>;

  /// `signature` is compared between ranks.
  UntypedRemote(Service& service, std::string name, std::string signature, Handler handler);
  UntypedRemote(const UntypedRemote&) = delete;
  UntypedRemote& operator=(const UntypedRemote&) = delete;
  ~UntypedRemote();

  /// The answer's origin() is `rank`.
  Future<Content> call(int rank, Bytes arguments);
  /// The same, for a future of the type that `type` describes.
  void call(int rank, Bytes arguments, AnswerType type, FutureBase& future);
  void post(int rank, Bytes arguments);
  void post_all(Bytes arguments);
  /// Does the destructor's work now, as if an exception `unwinds` the object or not.
  void close(bool unwinds);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detail
}  // namespace skipring
