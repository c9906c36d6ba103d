#include "features/collectives/binding/driver.hpp"

#include "threads/exceptions.hpp"
#include "threads/scheduling.hpp"

namespace skipring::features::collectives {
namespace {

// A rank in shutdown speaks only when spoken to, so that jobs without Collectives send nothing.
constexpr std::chrono::milliseconds nudge_after(20);

}  // namespace

CollectivesDriver::CollectivesDriver(const runtime::Context& context)
    : context_(context), gate_(context.gate) {}

void CollectivesDriver::on_view(const protocol::ViewChange& change) {
  if (arrive(change)) gate_.announce(runtime::topic::features);
}

void CollectivesDriver::on_messages(const protocol::Delivery& delivery) {
  delivery.for_each([&](wire::Bytes message) {
    if (arrive(Incoming{delivery.origin, wire::share(delivery.bytes, message)})) {
      gate_.announce(runtime::topic::features);
    }
  });
}

void CollectivesDriver::forget(const void* caller) {
  if (arrive(Forget{caller})) gate_.signal.notify(runtime::topic::features);
}

bool CollectivesDriver::arrive(Event event) {
  const std::lock_guard lock(mutex_);
  if (!attended_) {
    apply(event);
    return false;
  }
  const auto* incoming = std::get_if<Incoming>(&event);
  if (lent_ && !has_events_ && incoming != nullptr && participant_->is_routine(incoming->bytes)) {
    apply(event);
    if (!participant_->has_answer()) return false;
  } else {
    events_.push_back(std::move(event));
  }
  has_events_ = true;
  return true;
}

void CollectivesDriver::set_lent(bool lent) {
  const std::lock_guard lock(mutex_);
  lent_ = lent;
}

void CollectivesDriver::apply(Event& event) {
  if (const auto* change = std::get_if<protocol::ViewChange>(&event)) return enter(*change);
  if (!participant_) return;
  if (auto* incoming = std::get_if<Incoming>(&event)) {
    participant_->on_message(incoming->from, std::move(incoming->bytes));
  } else if (std::get<Forget>(event).caller == lazy_caller_) {
    participant_->forget_model();
  }
}

void CollectivesDriver::enter(const protocol::ViewChange& change) {
  if (participant_) return participant_->on_view(change.view.epoch, change.layout);
  if (change.rank < 0) return;

  participant_ = join(change, {}, [this](int to, wire::Slice message) {
    gate_.tell([this, to, message = std::move(message)](protocol::Generation cause) {
      port().send(to, message, cause);
    });
  });
}

void CollectivesDriver::apply_events() {
  if (!has_events_) return;
  std::vector<Event> events;
  {
    const std::lock_guard lock(mutex_);
    events.swap(events_);
    has_events_ = false;
  }
  for (auto event = events.begin(); event != events.end(); ++event) {
    try {
      apply(*event);
    } catch (...) {
      // A function of the program has thrown. The rest may hold a view, which must not be missed.
      const std::lock_guard lock(mutex_);
      events_.insert(events_.begin(), event + 1, events.end());
      has_events_ = true;
      throw;
    }
  }
}

/// Hands the participant back to the progress thread, on which none of the program's functions may
/// run.
void CollectivesDriver::leave() {
  const std::lock_guard lock(mutex_);
  attended_ = lent_ = false;
  gate_.awaits_bulk = false;
  has_events_ = false;
  if (participant_) {
    participant_->abandon();
    version_ = participant_->version();
    size_ = participant_->call_size();
    if (closing_) participant_->forget_model();
  }
  for (Event& event : std::exchange(events_, {})) apply(event);
  if (participant_ && closing_) enter_shutdown();
}

// The others' call must wait for the view without a removed rank, not find that rank in shutdown.
void CollectivesDriver::enter_shutdown() {
  if (!gate_.status.removed()) participant_->enter_shutdown();
}

Answer CollectivesDriver::make(Call call, const Task& prepare, const Task& first,
                               const Retention& retention, const void* caller) {
  runtime::Gate::check_may_wait("a call of Collectives");
  {
    const std::lock_guard lock(mutex_);
    if (closing_ || !gate_.admits()) gate_.status.refuse();
    if (std::exchange(attended_, true)) {
      throw Error(Errc::invalid_argument,
                  "another call of Collectives is under way on this rank: make them one at a time, "
                  "and none from prepare, a reduction or a lazy checkpoint's function");
    }
  }
  Answer answer;
  try {
    for (apply_events(); !participant_; apply_events()) wait_for_events();
    if (first) first();
    if (call.serialize) lazy_caller_ = caller;
    participant_->set_retention(retention);
    participant_->begin(std::move(call));
    answer = wait_for_answer(prepare);
  } catch (...) {
    leave();
    throw;
  }
  leave();
  // If a rank is lost and this one fails over it, the slower ranks must learn of the loss too.
  const bool is_loss = answer.fault && answer.fault->code == Errc::rank_lost;
  gate_.set_likely_cause(is_loss ? std::optional(Error(Errc::rank_lost, answer.fault->text))
                                 : std::nullopt);
  if (answer.fault) throw Error(answer.fault->code, answer.fault->text);
  return answer;
}

Answer CollectivesDriver::wait_for_answer(const Task& prepare) {
  // Service::size() follows a resize only with the callbacks. The program must not see a call of
  // the new size before that.
  const auto size_is_shown = [this] {
    return gate_.membership.size() == participant_->view_size();
  };
  std::optional<Answer> answer;
  for (;; apply_events()) {
    gate_.awaits_bulk = participant_->moves_pieces();
    if (gate_.awaits_bulk) threads::home::claim(threads::Clock::now());
    if (!answer) answer = participant_->take_answer();
    const bool is_leaving = gate_.status.phase() >= runtime::Status::Phase::leaving;
    if (answer && (answer->fault || size_is_shown() || is_leaving)) return std::move(*answer);
    if (participant_->wants_prepare() && size_is_shown()) {
      const int size = size_ = participant_->view_size();
      prepare();
      apply_events();
      participant_->prepared(size);
    } else if (answer || participant_->wants_prepare()) {
      wait_for_events(size_is_shown);
    } else {
      wait_for_events();
    }
  }
}

void CollectivesDriver::wait_for_events(const std::function<bool()>& or_else) {
  const auto wait = [&](std::chrono::nanoseconds timeout) {
    set_lent(participant_ && !or_else);
    const bool woken = gate_.wait(
        runtime::topic::features | runtime::topic::status, timeout, "a call of Collectives",
        [&] { return has_events_ || gate_.is_over() || (or_else && or_else()); });
    set_lent(false);
    return woken;
  };
  if (!wait(nudge_after)) {
    if (participant_) participant_->nudge();
    for (auto timeout = context_.settings.stall_timeout; !wait(timeout); timeout *= 2) {
      if (participant_) context_.observer.log.write(LogLevel::warn, participant_->waits_for());
    }
  }
  if (gate_.is_over() && !has_events_) gate_.status.refuse();
}

void CollectivesDriver::attend() noexcept {
  if (shutdown_ == Shutdown::ahead) {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    // If another thread is in a call, the progress thread takes over when that ends.
    shutdown_ = std::exchange(attended_, true) ? Shutdown::left_to_others : Shutdown::attending;
  }
  if (shutdown_ != Shutdown::attending) return;
  try {
    apply_events();
    if (participant_ && !std::exchange(entered_shutdown_, true)) enter_shutdown();
  } catch (...) {
    gate_.fail("the function of a lazy checkpoint threw: " + threads::current_exception_text());
    stop_attending();
  }
}

void CollectivesDriver::stop_attending() noexcept {
  if (std::exchange(shutdown_, Shutdown::left_to_others) != Shutdown::attending) return;
  try {
    leave();
  } catch (...) {
    gate_.fail("Collectives failed in shutdown: " + threads::current_exception_text());
  }
}

}  // namespace skipring::features::collectives
