#include "features/collectives/messages.hpp"

#include "features/collectives/reductions.hpp"

namespace skipring::features::collectives {

std::string describe(const Signature& signature) {
  const std::string bytes = std::to_string(signature.bytes) + " bytes";
  const std::string argument = std::to_string(signature.argument);
  switch (signature.verb) {
    case Verb::allreduce:
      return "allreduce(" + bytes + ", " +
             describe_reduction(signature.tag, signature.value_bytes) + ")";
    case Verb::broadcast:
      return "broadcast(root " + argument + ")";
    case Verb::load:
      return "load_checkpoint()";
    case Verb::checkpoint:
      return "checkpoint(global of " + bytes + ")";
    case Verb::local_checkpoint:
      return "checkpoint(global of " + bytes + ", local with " + argument + " copies)";
    case Verb::lazy_checkpoint:
      return "lazy_checkpoint()";
    case Verb::shutdown:
      break;
  }
  return "shutdown()";
}

wire::Writer open_message(const Head& head, std::size_t body_bytes) {
  wire::Writer writer(head_bytes + body_bytes);
  writer.put(head);
  const std::size_t padding = head_bytes - writer.size();
  std::memset(writer.extend(padding), 0, padding);
  return writer;
}

Slice make_message(const Head& head, wire::Bytes body) {
  wire::Writer writer = open_message(head, body.size());
  writer.put_raw(body);
  return writer.finish();
}

Slice body_of(const Slice& message) {
  return wire::share(message, message.bytes().subspan(head_bytes));
}

Message read_message(int from, Slice whole) {
  const wire::Bytes padded = wire::Reader(whole).get_raw(head_bytes);
  const Head head = wire::Reader(whole, padded).get<Head>();
  if (head.kind > Kind::broken) throw wire::Malformed("a message of Collectives has no known kind");
  Slice body = body_of(whole);
  return {from, head, std::move(whole), std::move(body)};
}

topology::Branch Place::branch() const {
  const std::vector<int>& members = layout->members();
  topology::Branch tree = topology::heap_branch(static_cast<int>(members.size()), shape.fan_out,
                                                layout->index_of(layout->process_of(rank)));
  if (tree.parent >= 0) tree.parent = members[tree.parent];
  for (int& child : tree.children) child = members[child];
  return tree;
}

std::size_t Result::weight_bytes() const {
  std::size_t bytes = sizeof(Result) + mismatch.size();
  for (const Slice& piece : pieces) bytes += head_bytes + piece.size();
  return bytes;
}

}  // namespace skipring::features::collectives
