#include "features/exchange/shortlist.hpp"

#include <xxhash.h>
#include <algorithm>

namespace skipring::features::exchange {

void Shortlist::add(wire::Bytes item, std::uint32_t cost, int origin) {
  const Item added{{cost, origin, static_cast<std::uint32_t>(item.size())},
                   XXH3_64bits(item.data(), item.size()),
                   bytes_.size()};
  if (added.place() >= cutoff_) {
    ++dropped_;
    return;
  }
  bytes_.append(reinterpret_cast<const char*>(item.data()), item.size());
  items_.push_back(added);
  // Empty items take none of the budget, so their number needs a bound of its own.
  if (bytes_.size() > 2 * budget_bytes_ || items_.size() > 2 * budget_bytes_ + 2) trim();
}

void Shortlist::merge(wire::Reader& reader) {
  cutoff_ = std::min(cutoff_, reader.get<Place>());
  while (!reader.done()) {
    const auto head = reader.get<Head>();
    add(reader.get_raw(head.size), head.cost, head.origin);
  }
}

void Shortlist::merge(const Shortlist& other) {
  cutoff_ = std::min(cutoff_, other.cutoff_);
  for (const Item& item : other.items_) {
    add(wire::bytes_of(other.text_of(item)), item.head.cost, item.head.origin);
  }
}

// Items with one hash count as equal. If two that differ ever collide, one of them is dropped.
void Shortlist::trim() {
  const std::size_t before = items_.size();
  std::ranges::sort(items_, {}, [](const Item& item) {
    return std::tuple(item.hash, item.head.cost, item.head.origin);
  });
  items_.erase(std::ranges::unique(items_, {}, &Item::hash).begin(), items_.end());
  std::ranges::sort(items_, {}, &Item::place);

  std::string kept;
  hashes_.clear();
  for (Item& item : items_) {
    if (item.head.size > budget_bytes_ - kept.size()) cutoff_ = std::min(cutoff_, item.place());
    if (item.place() >= cutoff_) break;
    const std::string_view text = text_of(item);
    item.offset = kept.size();
    kept += text;
    hashes_.push_back(item.hash);
  }
  bytes_ = std::move(kept);
  items_.resize(hashes_.size());
  std::ranges::sort(hashes_);
  dropped_ += before - items_.size();
}

void Shortlist::write(wire::Writer& writer) const {
  writer.put(cutoff_);
  for (const Item& item : items_) {
    writer.put(item.head);
    writer.put_raw(wire::bytes_of(text_of(item)));
  }
}

bool Shortlist::contains(wire::Bytes item) const {
  return std::ranges::binary_search(hashes_, XXH3_64bits(item.data(), item.size()));
}

}  // namespace skipring::features::exchange
