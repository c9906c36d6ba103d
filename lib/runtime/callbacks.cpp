#include "runtime/callbacks.hpp"

#include "threads/exceptions.hpp"

namespace skipring::runtime {

void Callbacks::post(Task task) {
  gate_.pool().post(std::move(task));
  observer_.counters.callbacks_started.add();
  gate_.announce(topic::callbacks);
}

void Callbacks::post_serial(Task task) {
  gate_.pool().post_serial(std::move(task));
  observer_.counters.callbacks_started.add();
  gate_.announce(topic::callbacks);
}

std::optional<Errc> Callbacks::swallow_exception() {
  try {
    throw;
  } catch (const Error& error) {
    const auto failure = gate_.status.failure();
    if (failure && std::string_view(error.what()) == failure->error().what()) {
      failure->mark_swallowed();
    }
    return error.code();
  } catch (...) {
    return std::nullopt;
  }
}

void Callbacks::fail(const char* name) {
  const std::string text = std::string(name) + " threw: " + threads::current_exception_text();
  if (swallow_exception() == Errc::closed && gate_.status.removed()) {
    // It tried to send from a rank that has left, which is no fault of the others.
    observer_.log.write(LogLevel::warn, text);
  } else {
    gate_.fail(text);
  }
}

}  // namespace skipring::runtime
