// The C functions of Best, Stop and Exchange.
#include "c/objects.hpp"

#include <skipring/toolkit/best.hpp>
#include <skipring/toolkit/exchange.hpp>

#include "c/inboxes.hpp"

#include <variant>

using namespace skipring::c;
using skipring::Best;

struct skipring_best {
  template <class Score>
  skipring_best(std::in_place_type_t<Best<Score>> type, skipring::Service& service,
                const char* name, skipring::Goal goal)
      : either(type, service, name, goal) {}

  std::variant<Best<std::int64_t>, Best<double>> either;
};

struct skipring_exchange : skipring::Exchange {
  using Exchange::Exchange;
};

namespace {

class EntryItem : public skipring_entry, Pinned {
 public:
  explicit EntryItem(skipring::Content witness) : skipring_entry{}, witness_(std::move(witness)) {
    data = witness_.bytes().data();
    size = witness_.bytes().size();
    origin = witness_.origin();
  }
  explicit EntryItem(const Best<std::int64_t>::Entry& entry) : EntryItem(entry.witness) {
    int64_score = entry.score;
  }
  explicit EntryItem(const Best<double>::Entry& entry) : EntryItem(entry.witness) {
    double_score = entry.score;
  }

 private:
  skipring::Content witness_;
};

template <class Entry>
const skipring_entry* hand_out_entry(const std::optional<Entry>& entry) {
  return entry ? std::make_unique<EntryItem>(*entry).release() : nullptr;
}

template <class Score>
void create_best(skipring_service* service, const char* name, const skipring_goal& goal,
                 skipring_best** best) {
  auto& result = output(best, "best");
  result = std::make_unique<skipring_best>(std::in_place_type<Best<Score>>, service_of(service),
                                           &required(name, "name"),
                                           to_enum<skipring::Goal>(goal, SKIPRING_MAXIMIZE, "goal"))
               .release();
}

template <class Score, class Handle>
auto& best_of(Handle* best) {
  auto* typed = std::get_if<Best<Score>>(&required(best, "best").either);
  if (typed == nullptr) throw_invalid("the Best was made for the other type of score");
  return *typed;
}

template <class Score>
void offer_to(skipring_best* best, Score score, const void* witness, std::size_t size,
              bool* taken) {
  if (taken != nullptr) *taken = false;
  const bool result = best_of<Score>(best).offer(score, bytes_of(witness, size));
  if (taken != nullptr) *taken = result;
}

}  // namespace

skipring_status skipring_entry_free(const skipring_entry* entry) {
  return guarded(__func__, [&] { reclaim(static_cast<const EntryItem*>(entry), "entry"); });
}

skipring_status skipring_best_create_int64(skipring_service* service, const char* name,
                                           skipring_goal goal, skipring_best** best) {
  return guarded(__func__, [&] { create_best<std::int64_t>(service, name, goal, best); });
}

skipring_status skipring_best_create_double(skipring_service* service, const char* name,
                                            skipring_goal goal, skipring_best** best) {
  return guarded(__func__, [&] { create_best<double>(service, name, goal, best); });
}

skipring_status skipring_best_destroy(skipring_best* best) {
  return guarded(__func__, [&] { reclaim(best, "best"); });
}

skipring_status skipring_best_offer_int64(skipring_best* best, int64_t score, const void* witness,
                                          size_t size, bool* taken) {
  return guarded(__func__, [&] { offer_to(best, score, witness, size, taken); });
}

skipring_status skipring_best_offer_double(skipring_best* best, double score, const void* witness,
                                           size_t size, bool* taken) {
  return guarded(__func__, [&] { offer_to(best, score, witness, size, taken); });
}

skipring_status skipring_best_bound_int64(const skipring_best* best, int64_t* bound) {
  return guarded(__func__, [&] { required(bound, "bound") = best_of<std::int64_t>(best).bound(); });
}

skipring_status skipring_best_bound_double(const skipring_best* best, double* bound) {
  return guarded(__func__, [&] { required(bound, "bound") = best_of<double>(best).bound(); });
}

skipring_status skipring_best_current(const skipring_best* best, const skipring_entry** entry) {
  return guarded(__func__, [&] {
    auto& result = output(entry, "entry");
    result = std::visit([](const auto& typed) { return hand_out_entry(typed.current()); },
                        required(best, "best").either);
  });
}

skipring_status skipring_best_on_improved(skipring_best* best,
                                          void (*on_improved)(const skipring_entry*, void*),
                                          void* context) {
  return guarded(__func__, [&] {
    const auto watch = [&](auto& typed) {
      if (on_improved == nullptr) return typed.on_improved({});
      typed.on_improved([on_improved, context](const auto& entry) {
        const EntryItem item(entry);
        call_back(on_improved, &item, context);
      });
    };
    std::visit(watch, required(best, "best").either);
  });
}

skipring_status skipring_stop_create(skipring_service* service, const char* name,
                                     skipring_stop** stop) {
  return guarded(__func__, [&] {
    auto& result = output(stop, "stop");
    result =
        std::make_unique<skipring_stop>(service_of(service), &required(name, "name")).release();
  });
}

skipring_status skipring_stop_destroy(skipring_stop* stop) {
  return guarded(__func__, [&] { reclaim(stop, "stop"); });
}

skipring_status skipring_stop_request(skipring_stop* stop, const void* reason, size_t size) {
  return guarded(__func__, [&] { required(stop, "stop").request(bytes_of(reason, size)); });
}

skipring_status skipring_stop_requested(const skipring_stop* stop, bool* requested) {
  return guarded(__func__, [&] {
    auto& result = output(requested, "requested");
    result = required(stop, "stop").requested();
  });
}

skipring_status skipring_stop_reason(const skipring_stop* stop, const skipring_entry** reason) {
  return guarded(__func__, [&] {
    auto& result = output(reason, "reason");
    result = hand_out_entry(required(stop, "stop").reason());
  });
}

skipring_status skipring_exchange_create(skipring_service* service, const char* name,
                                         const skipring_exchange_options* options,
                                         skipring_exchange** exchange) {
  return guarded(__func__, [&] {
    auto& result = output(exchange, "exchange");
    const auto given = read_struct(options, skipring_default_exchange_options(), "options");
    result = std::make_unique<skipring_exchange>(
                 service_of(service), &required(name, "name"),
                 skipring::ExchangeOptions{given.budget_bytes,
                                           std::chrono::nanoseconds(given.period_ns)})
                 .release();
  });
}

skipring_status skipring_exchange_destroy(skipring_exchange* exchange) {
  return guarded(__func__, [&] { reclaim(exchange, "exchange"); });
}

skipring_status skipring_exchange_share(skipring_exchange* exchange, const void* data, size_t size,
                                        uint32_t cost) {
  return guarded(__func__,
                 [&] { required(exchange, "exchange").share(bytes_of(data, size), cost); });
}

skipring_status skipring_exchange_pop(skipring_exchange* exchange, int64_t timeout_ns,
                                      const skipring_message** message) {
  return guarded(__func__, [&] {
    auto& result = output(message, "message");
    result = pop(required(exchange, "exchange").inbox(), timeout_ns);
  });
}

skipring_status skipring_exchange_drain(skipring_exchange* exchange,
                                        void (*visit)(const skipring_message*, void*),
                                        void* context, size_t* count) {
  if (count != nullptr) *count = 0;
  return guarded(__func__, [&] {
    drain<LentMessage>(required(exchange, "exchange").inbox(), visit, context, count);
  });
}
