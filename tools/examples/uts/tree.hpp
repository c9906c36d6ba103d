// The trees of Olivier and others, "UTS: An Unbalanced Tree Search Benchmark" (2006). A node is a
// SHA-1 digest, which decides how many children it has, and from which theirs are made.
#pragma once

#include <nettle/sha1.h>
#include <nettle/version.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

namespace uts {

struct Node {
  std::array<std::uint8_t, SHA1_DIGEST_SIZE> digest;
  int depth;
};

class Tree {
 public:
  /// Above `depth`, the number of children has a geometric distribution with that mean.
  static Tree geometric(std::uint32_t seed, double mean, int depth) {
    Tree tree(seed);
    tree.depth_ = depth;
    tree.log_of_more_ = std::log(1 - 1 / (1 + mean));
    return tree;
  }
  /// The root has `first` children, and any other node `children` of them with that probability.
  static Tree binomial(std::uint32_t seed, int first, int children, double probability) {
    Tree tree(seed);
    tree.first_ = first;
    tree.children_ = children;
    tree.probability_ = probability;
    return tree;
  }
  /// The benchmark's sample trees. T1 has 4,130,071 nodes, T3 4,112,897, and the others over 10^8.
  static std::optional<Tree> named(std::string_view name) {
    if (name == "T1") return geometric(19, 4, 10);
    if (name == "T3") return binomial(42, 2000, 8, 0.124875);
    if (name == "T1L") return geometric(29, 4, 13);
    if (name == "T3L") return binomial(7, 2000, 5, 0.200014);
    return std::nullopt;
  }

  Node root() const {
    std::array<std::uint8_t, 20> input{};
    return hash(input, seed_, 0);
  }

  template <class Visit>
  void for_each_child(const Node& node, Visit visit) const {
    const int count = children_of(node);
    if (count == 0) return;
    std::array<std::uint8_t, SHA1_DIGEST_SIZE + 4> input{};
    std::ranges::copy(node.digest, input.begin());
    for (int i = 0; i < count; ++i) visit(hash(input, i, node.depth + 1));
  }

 private:
  explicit Tree(std::uint32_t seed) : seed_(seed) {}

  /// Of `input`, with `number` in its last four bytes.
  template <std::size_t size>
  static Node hash(std::array<std::uint8_t, size>& input, std::uint32_t number, int depth) {
    for (std::size_t i = 0; i < 4; ++i) input[size - 1 - i] = (number >> (8 * i)) & 0xffU;
    sha1_ctx sha1;
    sha1_init(&sha1);
    sha1_update(&sha1, size, input.data());
    Node node{{}, depth};
#if NETTLE_VERSION_MAJOR >= 4
    sha1_digest(&sha1, node.digest.data());
#else
    sha1_digest(&sha1, node.digest.size(), node.digest.data());
#endif
    return node;
  }

  /// From 0 up to 1: the digest's last 31 bits.
  static double draw(const Node& node) {
    std::uint32_t bits = 0;
    for (std::size_t i = 16; i < 20; ++i) bits = bits << 8U | node.digest[i];
    return (bits & 0x7fffffffU) / 2147483648.0;
  }

  int children_of(const Node& node) const {
    constexpr int most_children = 100;
    if (first_ > 0) return node.depth == 0 ? first_ : draw(node) < probability_ ? children_ : 0;
    if (node.depth >= depth_) return 0;
    return std::min(static_cast<int>(std::log(1 - draw(node)) / log_of_more_), most_children);
  }

  std::uint32_t seed_;
  int depth_ = 0;
  double log_of_more_ = 0;  // of the probability of one more child
  int first_ = 0;
  int children_ = 0;
  double probability_ = 0;
};

}  // namespace uts
