#include "features/remote/object.hpp"

namespace skipring::features::remote {
namespace {

// A run ends here, so that other callbacks get their turn, and credit goes back meanwhile.
constexpr std::uint64_t run_limit_bytes = 512 << 10;

}  // namespace

void Object::open(std::string title, Listener& listener) {
  title_ = std::move(title);
  listener_ = &listener;
  if (has_ended()) return listener.ended();
  stage_ = Stage::open;
  for (const Requests& early : queue_) context_.port->begin_work(early.generation);
}

void Object::close() {
  if (has_ended()) return;
  stage_ = Stage::closing;
  if (context_.port->rank() >= 0) termination_.demand();
}

void Object::pin() {
  ++pins_;
  ++activity_;
}

void Object::unpin() { --pins_; }

// Calling

void Object::send(int destination, Packet requests, Generation cause) {
  const bool to_all = destination == protocol::everyone;
  const int process = to_all ? protocol::everyone : context_.layout->process_of(destination);
  const std::uint64_t charge = requests.charge();
  ++activity_;
  if (requests.calls() > 0) calls_[destination].open += requests.calls();

  if (has_ended() || (!to_all && process < 0)) {
    const bool has_posts = requests.count() > requests.calls();
    if (has_posts && has_ended() && !ended_before_joining_) lose_post(context_.rank);
    fail_calls(destination, context_.port->generation_of(cause));
    return listener_->release_window(charge);
  }
  const wire::Slice message = std::move(requests).finish(
      context_.stamped({.kind = Kind::requests, .object = id_, .to = process}));
  if (to_all) {
    context_.port->broadcast(message, true, cause);
  } else {
    context_.port->send(destination, message, cause);
  }
  credits_.sent(destination, charge);
}

void Object::take_answers(int rank, const Head& head, const wire::Slice& records,
                          Generation generation) {
  if (has_ended()) return;
  Calls& calls = calls_[rank];
  if (head.count == 0 || head.count > calls.open) throw wire::Malformed("an answer has no call");
  calls.open -= head.count;
  calls.answered += head.count;
  listener_->answered(rank, records, head.count, generation);
}

void Object::fail_calls(int rank, Generation generation) {
  const auto calls = calls_.extract(rank);
  if (!calls || calls.mapped().open == 0) return;
  const Error error =
      has_ended() ? Error(Errc::closed, title_ + " has ended: no rank serves it any more")
                  : Error(Errc::rank_lost, "rank " + std::to_string(rank) +
                                               " died or left before it answered " + title_);
  listener_->fail_calls(rank, error, generation);
}

// Serving

void Object::take_requests(Requests requests) {
  if (has_ended()) return refuse(requests);
  if (is_served()) context_.port->begin_work(requests.generation);
  charge_ += requests.charge;
  queue_.push_back(std::move(requests));
}

void Object::start_handler(std::uint64_t view) {
  if (!is_served() || runs_handler()) return;
  std::vector<Requests> run;
  std::uint64_t charge = 0;
  for (; !queue_.empty() && queue_.front().view <= view && charge < run_limit_bytes;
       queue_.pop_front()) {
    Requests& next = queue_.front();
    charge += next.charge;
    run.push_back(next);
    next.records = {};
    running_.push_back(std::move(next));
  }
  if (!run.empty()) listener_->serve(std::move(run));
}

bool Object::has_handlers_before(std::uint64_t view) const {
  if (runs_handler()) return running_.front().view < view;
  return is_served() && !queue_.empty() && queue_.front().view < view;
}

void Object::answer(Caller caller, Packet answers, Generation cause) {
  ++activity_;
  if (context_.layout->process_of(caller.rank) != caller.process) return;
  const Head head = context_.stamped({.kind = Kind::answers, .object = id_, .to = caller.process});
  context_.port->send(caller.rank, std::move(answers).finish(head), cause);
}

void Object::served() {
  for (const Requests& done : running_) {
    charge_ -= done.charge;
    context_.port->end_work(done.generation);
  }
  running_.clear();
}

void Object::refuse(const Requests& requests) {
  Packet answers(0);
  for (Records records(requests.records); !records.done();) {
    if (records.next().tag == Tag::call) answers.append(Tag::unserved, {});
  }
  if (answers.count() < requests.count) lose_post(requests.caller.rank);
  // The end fails a caller's open calls by itself.
  if (answers.count() > 0 && !has_ended()) {
    answer(requests.caller, std::move(answers), requests.generation);
  }
}

void Object::lose_post(int origin) {
  if (std::exchange(has_warned_, true)) return;
  const std::string post = "rank " + std::to_string(origin) + " posted to " + title_;
  if (listener_ == nullptr) {
    context_.host.warn(post + " that " + context_.name() +
                       " shuts down without having constructed: such posts are dropped");
  } else {
    context_.host.fail(post +
                       " while all ranks were ending it: if other callbacks than its own use it, "
                       "call quiesce() before its destructor");
  }
}

// Events

void Object::on_message(const Head& head, const protocol::Delivery& delivery, wire::Slice records) {
  if (head.to != protocol::everyone && head.to != context_.process) return;
  if (head.kind == Kind::requests) {
    ++activity_;
    take_requests({{delivery.origin, head.from},
                   std::move(records),
                   head.count,
                   head.number,
                   delivery.generation,
                   delivery.view_epoch});
  } else if (head.kind == Kind::answers) {
    ++activity_;
    take_answers(delivery.origin, head, records, delivery.generation);
  } else if (head.view == context_.view && !has_ended()) {
    take_signal(delivery.origin, head);
  }
}

void Object::take_signal(int from, const Head& head) {
  switch (head.kind) {
    case Kind::ask:
      return credits_.on_ask(from, head);
    case Kind::grant:
      return credits_.on_grant(from, head);
    case Kind::closing:
      return termination_.demand();
    case Kind::probe:
      return termination_.on_probe(head.number);
    case Kind::reply:
      return termination_.on_reply(from, head.number != 0);
    case Kind::ended:
      return end();
    default:
      throw wire::Malformed("a message of a Remote is of an unknown kind");
  }
}

void Object::on_view(const View& view) {
  // In the first generation, because any open quiesce may cover those calls.
  for (const int rank : view.left) fail_calls(rank, 0);
  credits_.restart();
  termination_.restart();
  if (stage_ == Stage::closing) close();
}

bool Object::is_done() const {
  return (stage_ == Stage::closing || context_.shutting_down) && charge_ == 0 && pins_ == 0;
}

bool Object::advance() {
  protocol::Port& port = *context_.port;
  if (stage_ == Stage::absent && context_.shutting_down) {
    for (const Requests& early : std::exchange(queue_, {})) refuse(early);
    charge_ = 0;
  }
  if (credits_.withholds() && (charge_ <= port.config().handler_limit_bytes ||
                               context_.shutting_down || port.in_quiesce())) {
    credits_.grant();
  }
  if (const std::uint64_t charge = credits_.take_released()) listener_->release_window(charge);
  if (is_done()) termination_.offer(activity_);
  return charge_ > 0 || termination_.owes_reply();
}

void Object::inherit_end() {
  stage_ = Stage::ended;
  ended_before_joining_ = true;
}

// Anything is left only if a callback that is not the object's own has used it at the last moment.
void Object::end() {
  const bool was_served = is_served();
  stage_ = Stage::ended;
  for (const Requests& late : std::exchange(queue_, {})) {
    charge_ -= late.charge;
    if (was_served) context_.port->end_work(late.generation);
    refuse(late);
  }
  while (!calls_.empty()) fail_calls(calls_.begin()->first, 0);
  credits_.restart();
  termination_.restart();
  if (listener_ != nullptr) listener_->ended();
}

}  // namespace skipring::features::remote
