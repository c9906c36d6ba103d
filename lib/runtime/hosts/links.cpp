#include "runtime/hosts/links.hpp"

#include "runtime/job/lingerer.hpp"

namespace skipring::runtime {

Links::Links(const Context& context, std::unique_ptr<transport::Network> network,
             std::unique_ptr<transport::Fragility> fragility)
    : gate_(context.gate),
      observer_(context.observer),
      network_(std::move(network)),
      fragility_(std::move(fragility)) {}

void Links::transmit(int process, wire::Frame frame) {
  observer_.counters.frames_sent.add();
  observer_.counters.wire_bytes_sent.add(frame.head.size() + frame.body.size());
  if (observer_.trace) observer_.trace->sent(process, frame);
  network_->send(process, std::move(frame));
}

void Links::count_arrival(int process, const wire::Frame& frame) {
  observe::Counters& counters = observer_.counters;
  const std::size_t bytes = frame.head.size() + frame.body.size();
  counters.frames_received.add();
  counters.wire_bytes_received.add(bytes);
  if (!network_->is_on_this_node(process)) counters.wire_bytes_from_other_nodes.add(bytes);
  if (observer_.trace) observer_.trace->received(process, frame);
}

MPI_Comm Links::make_comm() {
  if (!gate_.admits()) gate_.status.refuse();
  const protocol::ViewChange shown = gate_.membership.shown();
  const std::uint64_t epoch = shown.view.epoch;
  std::vector<int> processes = shown.layout->processes();
  processes.resize(shown.view.members.size());

  const std::lock_guard lock(in_use_);
  if (!network_) gate_.status.refuse();
  const transport::MeshGroup group = network_->group_of(processes);
  const transport::Communicator& comm = group.mesh->communicator();
  const std::vector<int> ranks = group.ranks_of(processes);
  // MPI would wait for ever for a rank that is gone, so it is called only once all have turned up.
  const auto gives_up = [&](bool) {
    return gate_.is_over() || !gate_.membership.are_members(processes);
  };
  if (!group.mesh->call_roll(ranks, transport::Mesh::roll_tag(epoch), gives_up)) {
    gate_.status.throw_if_failed();
    throw Error(Errc::rank_lost, "make_comm(): a member of view " + std::to_string(epoch) +
                                     " is gone; call it again in the next view");
  }
  return comm.subset(ranks, transport::Mesh::view_tag(epoch));
}

void Links::release() {
  const std::lock_guard lock(in_use_);
  if (!network_->closed()) linger(std::move(network_));
  network_.reset();
  fragility_.reset();
}

}  // namespace skipring::runtime
