#pragma once

#include "wire/codec.hpp"

#include <compare>

namespace skipring::features::exchange {

/// The cheapest of all items added that fit a budget together, equal ones once. Merging such lists
/// gives just what adding all their items to one would. It holds about twice the budget at most.
class Shortlist {
 public:
  explicit Shortlist(std::size_t budget_bytes = 0) : budget_bytes_(budget_bytes) {}

  /// The item must fit the budget.
  void add(wire::Bytes item, std::uint32_t cost, int origin);
  /// Adds what write() wrote.
  void merge(wire::Reader& reader);
  void merge(const Shortlist& other);
  /// Drops all that is not on the list, and sorts the rest, cheapest first.
  void trim();

  // After trim().
  void write(wire::Writer& writer) const;
  bool contains(wire::Bytes item) const;
  /// Calls `visit(Bytes, origin)` for each item of what write() wrote.
  template <class Visit>
  static void for_each(wire::Reader& reader, Visit visit) {
    reader.get<Place>();
    while (!reader.done()) {
      const auto head = reader.get<Head>();
      visit(reader.get_raw(head.size), head.origin);
    }
  }

  std::size_t size() const { return items_.size(); }
  /// Since the last call, duplicates included.
  std::uint64_t take_dropped() { return std::exchange(dropped_, 0); }

 private:
  /// An item's place in the order. The hash settles equal costs in favour of no rank.
  struct Place {
    std::uint64_t cost = UINT64_MAX;
    std::uint64_t hash = 0;
    SKIPRING_FIELDS(cost, hash)
    auto operator<=>(const Place&) const = default;
  };
  struct Head {
    std::uint32_t cost = 0;
    int origin = 0;
    std::uint32_t size = 0;
    SKIPRING_FIELDS(cost, origin, size)
  };
  struct Item {
    Head head;
    std::uint64_t hash;
    std::size_t offset;

    Place place() const { return {head.cost, hash}; }
  };

  std::string_view text_of(const Item& item) const {
    return std::string_view(bytes_).substr(item.offset, item.head.size);
  }

  std::size_t budget_bytes_;
  Place cutoff_;  // of the cheapest item that did not fit: nothing after it can
  std::vector<Item> items_;
  std::string bytes_;
  std::vector<std::uint64_t> hashes_;  // of the items at the last trim, ascending
  std::uint64_t dropped_ = 0;
};

}  // namespace skipring::features::exchange
