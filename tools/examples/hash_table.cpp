// A hash table that is spread over all ranks. Each key belongs to one rank, whose handler is the
// only code that touches that part of the table: so it needs no lock.
//
// Each rank fills in its share of the keys, and then looks up the next rank's.

#include <skipring/toolkit.hpp>

#include <iostream>
#include <unordered_map>

namespace {

template <class Key, class Value>
class HashTable {
 public:
  using Entry = std::optional<Value>;

  HashTable(skipring::Service& service, std::string name)
      : ranks_(static_cast<std::size_t>(service.size())),
        remote_(service, std::move(name), [this](int /*origin*/, Key key, Entry value) {
          return serve(std::move(key), std::move(value));
        }) {}

  void insert(const Key& key, const Value& value) { remote_.post(owner_of(key), key, value); }
  /// One Remote serves both, so this sees the inserts that this rank has made before.
  skipring::Future<Entry> find(const Key& key) {
    return remote_.call(owner_of(key), key, std::nullopt);
  }

 private:
  int owner_of(const Key& key) const { return static_cast<int>(std::hash<Key>()(key) % ranks_); }

  Entry serve(Key key, Entry value) {
    if (value) {
      own_.insert_or_assign(std::move(key), std::move(*value));
      return std::nullopt;
    }
    const auto found = own_.find(key);
    return found == own_.end() ? std::nullopt : Entry(found->second);
  }

  std::size_t ranks_;
  std::unordered_map<Key, Value> own_;
  skipring::Remote<Entry(Key, Entry)> remote_;  // last: it serves until its destructor returns
};

std::string key_of(long number) { return "square of " + std::to_string(number); }

}  // namespace

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  skipring::Service service(MPI_COMM_WORLD);
  HashTable<std::string, long> table(service, "squares");

  constexpr long share = 20'000;
  const long own = share * service.rank();
  for (long number = own; number < own + share; ++number) {
    table.insert(key_of(number), number * number);
  }
  service.quiesce().get();  // all ranks' inserts are done

  // Calls that are open together travel together.
  const long next = share * ((service.rank() + 1) % service.size());
  std::vector<skipring::Future<std::optional<long>>> squares;
  squares.reserve(share);
  for (long number = next; number < next + share; ++number) {
    squares.push_back(table.find(key_of(number)));
  }
  long right = 0;
  for (long number = next; const auto& square : squares) {
    if (square.get() == number * number) ++right;
    ++number;
  }

  const bool has_stray = table.find("square of a circle").get().has_value();
  std::cout << "rank " + std::to_string(service.rank()) + " found " + std::to_string(right) +
                   " of " + std::to_string(share) + " squares\n";
  return right == share && !has_stray ? 0 : 1;
}
