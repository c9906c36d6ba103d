#include "runtime/post.hpp"

#include "protocol/collectives/clerk.hpp"
#include "runtime/access.hpp"
#include "runtime/core.hpp"
#include "runtime/exceptions.hpp"
#include "runtime/scheduling.hpp"

#include <algorithm>

namespace skipring::runtime {
namespace {

namespace collectives = protocol::collectives;

// A rank in shutdown speaks only when spoken to, so that jobs without Collectives send nothing.
constexpr std::chrono::milliseconds nudge_after(20);

}  // namespace

Post::Post(detail::Core& core) : core_(core) {}
Post::~Post() = default;

void Post::on_view(const protocol::ViewChange& change) { arrive(change); }
void Post::forget(const void* caller) { arrive(Forget{caller}); }

void Post::on_mail(const protocol::Delivery& delivery) {
  delivery.for_each([&](wire::Bytes letter) {
    arrive(Letter{delivery.origin, wire::share(delivery.bytes, letter)});
  });
}

int Post::size() const { return size_ > 0 ? size_.load() : core_.membership().size(); }

void Post::arrive(Item item) {
  {
    const std::lock_guard lock(mutex_);
    if (!attended_) return hand_to_clerk(item);
    mail_.push_back(std::move(item));
    has_mail_ = true;
  }
  core_.signal().notify(topic::extensions);
}

void Post::hand_to_clerk(Item& item) {
  if (const auto* change = std::get_if<protocol::ViewChange>(&item)) return enter(*change);
  if (!clerk_) return;
  if (auto* letter = std::get_if<Letter>(&item)) {
    clerk_->on_letter(letter->from, std::move(letter->bytes));
  } else if (std::get<Forget>(item).caller == lazy_caller_) {
    clerk_->forget_model();
  }
}

void Post::enter(const protocol::ViewChange& change) {
  const View& view = change.view;
  if (clerk_) return clerk_->on_view(view.epoch, view.members, change.layout->size());
  if (change.rank < 0) return;

  const auto send = [this](int to, wire::Slice letter) {
    core_.tell(Send{detail::Access::payload(std::move(letter)), to, protocol::mail_channel});
  };
  const bool replaces = !change.resized || std::ranges::count(view.left, change.rank) > 0;
  clerk_ = std::make_unique<collectives::Clerk>(
      collectives::Place{change.rank, change.layout->size(), view.epoch, view.members, {}, send},
      view.epoch == 0 ? collectives::Entry::founder
      : replaces      ? collectives::Entry::replacement
                      : collectives::Entry::resize);
}

void Post::read_mail() {
  if (!has_mail_) return;
  std::vector<Item> items;
  {
    const std::lock_guard lock(mutex_);
    items.swap(mail_);
    has_mail_ = false;
  }
  for (auto item = items.begin(); item != items.end(); ++item) {
    try {
      hand_to_clerk(*item);
    } catch (...) {
      // A function of the program has thrown. The rest may hold a view, which must not be missed.
      const std::lock_guard lock(mutex_);
      mail_.insert(mail_.begin(), item + 1, items.end());
      has_mail_ = true;
      throw;
    }
  }
}

/// Hands the clerk back to the progress thread, on which none of the program's functions may run.
void Post::leave() {
  const std::lock_guard lock(mutex_);
  attended_ = false;
  in_bulk_call_ = false;
  has_mail_ = false;
  if (clerk_) {
    clerk_->abandon();
    version_ = clerk_->version();
    size_ = clerk_->call_size();
    if (closing_) clerk_->forget_model();
  }
  for (Item& item : std::exchange(mail_, {})) hand_to_clerk(item);
  if (clerk_ && closing_) enter_shutdown();
}

// The others' call must wait for the view without a removed rank, not find that rank in shutdown.
void Post::enter_shutdown() {
  if (!core_.status().removed()) clerk_->enter_shutdown();
}

Post::Answer Post::make(Call call, const Task& prepare, const Retention& retention,
                        const void* caller) {
  core_.check_may_wait("a call of Collectives");
  {
    const std::lock_guard lock(mutex_);
    if (closing_ || !core_.admits()) core_.status().refuse();
    if (std::exchange(attended_, true)) {
      throw Error(Errc::invalid_argument,
                  "another call of Collectives is under way on this rank: make them one at a time, "
                  "and none from prepare, a reduction or a lazy checkpoint's function");
    }
  }
  Answer answer;
  try {
    for (read_mail(); !clerk_; read_mail()) wait_for_mail([] { return false; });
    if (call.serialize) lazy_caller_ = caller;
    clerk_->set_retention(retention);
    clerk_->begin(std::move(call));
    answer = wait_for_answer(prepare);
  } catch (...) {
    leave();
    throw;
  }
  leave();
  const std::lock_guard lock(mutex_);
  loss_.reset();
  if (!answer.fault) return answer;
  if (answer.fault->code == Errc::rank_lost) loss_.emplace(Errc::rank_lost, answer.fault->text);
  throw Error(answer.fault->code, answer.fault->text);
}

std::optional<Error> Post::loss() {
  const std::lock_guard lock(mutex_);
  return loss_;
}

Post::Answer Post::wait_for_answer(const Task& prepare) {
  // Service::size() follows a resize only with the callbacks. The program must not see a call of
  // the new size before that.
  const auto size_is_shown = [this] { return core_.membership().size() == clerk_->view_size(); };
  std::optional<Answer> answer;
  for (;; read_mail()) {
    in_bulk_call_ = clerk_->moves_pieces();
    if (in_bulk_call_) home::claim(Clock::now());
    if (!answer) answer = clerk_->take_answer();
    const bool is_leaving = core_.status().phase() >= Status::Phase::leaving;
    if (answer && (answer->fault || size_is_shown() || is_leaving)) return std::move(*answer);
    if (clerk_->wants_prepare() && size_is_shown()) {
      const int size = size_ = clerk_->view_size();
      prepare();
      read_mail();
      clerk_->prepared(size);
    } else {
      wait_for_mail([&] { return (answer || clerk_->wants_prepare()) && size_is_shown(); });
    }
  }
}

void Post::wait_for_mail(const std::function<bool()>& or_else) {
  const auto is_over = [this] { return core_.status().phase() >= Status::Phase::failing; };
  const auto wait = [&](std::chrono::nanoseconds timeout) {
    return core_.wait(topic::extensions | topic::status, timeout, "a call of Collectives",
                      [&] { return has_mail_ || is_over() || or_else(); });
  };
  if (!wait(nudge_after)) {
    if (clerk_) clerk_->nudge();
    for (auto timeout = core_.settings().stall_timeout; !wait(timeout); timeout *= 2) {
      if (clerk_) core_.log().write(LogLevel::warn, clerk_->waits_for());
    }
  }
  if (is_over() && !has_mail_) core_.status().refuse();
}

void Post::attend_shutdown(const std::function<bool()>& await_mail) {
  {
    const std::lock_guard lock(mutex_);
    // If another thread is in a call, the progress thread takes over when that ends.
    if (std::exchange(closing_, true) || std::exchange(attended_, true)) return;
  }
  try {
    bool entered = false;
    do {
      read_mail();
      if (clerk_ && !std::exchange(entered, true)) enter_shutdown();
    } while (await_mail());
  } catch (...) {
    core_.fail("the function of a lazy checkpoint threw: " + current_exception_text());
  }
  leave();
}

}  // namespace skipring::runtime
