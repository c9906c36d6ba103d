#pragma once

#include "features/exchange/rounds.hpp"
#include "features/objects/binding/directory.hpp"
#include "runtime/inbox_queue.hpp"

namespace skipring::features::exchange {

/// All Exchange objects of a service. Thread-safe.
class Exchanges final : public runtime::Binding, Rounds::Listener {
 public:
  /// One object's queues. They live as long as the service, from its construction or first round.
  struct Queues {
    Queues(const runtime::Context& context, ObjectId id);

    runtime::InboxQueue<Message> inbox;
    std::mutex mutex;
    std::string name;
    std::optional<Shortlist> shared;  ///< if there is one, a round has been requested
    std::uint64_t shared_count = 0;
  };

  Exchanges(const runtime::Context& context, objects::Directory& directory)
      : context_(context), directory_(directory) {}

  /// Fills in the id.
  Queues& open(const std::string& name, Terms& terms);
  void share(Queues& queues, const Terms& terms, wire::Bytes item, std::uint32_t cost);

 private:
  protocol::Feature& feature() override { return rounds_; }
  void add_stats(Stats& stats) const override;
  Shortlist take_shared(const Terms& terms) override;
  void received(ObjectId id, const wire::Slice& owner,
                std::span<const Rounds::Item> items) override;
  void dropped(std::uint64_t count) override { dropped_.add(count); }

  Queues& queues_for(ObjectId id);

  const runtime::Context context_;
  objects::Directory& directory_;
  Rounds rounds_{*this};
  observe::Counter received_, dropped_;
  mutable std::mutex mutex_;
  mutable std::map<ObjectId, Queues> queues_;
};

}  // namespace skipring::features::exchange
