// Polls: any rank asks, every rank answers with a number at once, and all learn the largest. The
// question and the result are broadcasts, and the answers merge on their way up the asker's tree.
//
// Invariant: all survivors of a view learn the same results in it. A poll that is open when its
// view ends has no result.
#pragma once

#include "protocol/feature.hpp"

#include <map>

namespace skipring::features::steps {

class Polls final : public protocol::Feature {
 public:
  class Listener {
   public:
    virtual std::int64_t answer(const wire::Slice& question) = 0;
    virtual void learn(const wire::Slice& question, std::int64_t largest_answer) = 0;
    virtual void begin_view(std::uint64_t epoch) = 0;

   protected:
    ~Listener() = default;
  };

  explicit Polls(Listener& listener) : listener_(listener) {}

  void open(wire::Slice question, protocol::Generation cause);

  const char* name() const override { return "step"; }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;

 private:
  enum class Kind : std::uint8_t { question, answer, result };
  struct Message {
    Kind kind{};
    int asker = 0;
    std::uint64_t number = 0;
    wire::Slice question{};
    std::uint64_t epoch = 0;  ///< of an answer or a result, which may have waited for the next view
    std::int64_t largest = 0;
    SKIPRING_FIELDS(kind, asker, number, question, epoch, largest)
  };
  struct Poll {
    std::optional<wire::Slice> question;
    std::size_t answers = 0;
    std::int64_t largest = std::numeric_limits<std::int64_t>::min();
  };

  void on_message(Message message, protocol::Generation generation);

  Listener& listener_;
  std::uint64_t epoch_ = 0;
  std::uint64_t opened_ = 0;
  std::map<std::pair<int, std::uint64_t>, Poll> open_;  // whose answers this subtree collects
};

}  // namespace skipring::features::steps
