#include "options.hpp"

#include "results.hpp"

#include <map>

namespace skipring::python {
namespace {

template <class T>
void read_into(T& field, nb::handle value) {
  field = nb::cast<T>(value);
}
template <class T>
void read_into(std::optional<T>& field, nb::handle value) {
  field = nb::cast<T>(value);
}
void read_into(detail::OptionalDuration& field, nb::handle value) {
  field = duration_of(nb::cast<double>(value));
}
void read_into(Route& field, nb::handle value) { field = static_cast<Route>(nb::cast<int>(value)); }
void read_into(std::filesystem::path& field, nb::handle value) {
  field = nb::cast<nb::bytes>(value).c_str();
}
void read_into(std::vector<std::string>& field, nb::handle value) {
  for (const nb::handle word : value) field.emplace_back(nb::cast<nb::bytes>(word).c_str());
}

template <class T>
std::function<void(const T&)> listener(const char* name, nb::handle function) {
  return [name, function](const T& item) {
    in_python(name, Report::log, [&] { function(to_python(item)); });
  };
}

/// The package turns the judge's answer into None, a value or the reason for a veto.
Vote ask_judge(nb::handle judge, const Proposal& proposal) {
  return in_python("the judge", Report::log, [&]() -> Vote {
    const nb::object answer = judge(to_python(proposal));
    if (answer.is_none()) return true;
    if (nb::isinstance<nb::str>(answer)) return Vote::reject(nb::cast<std::string>(answer));
    return Vote::approve(nb::cast<std::int64_t>(answer));
  });
}

void execute(nb::handle executor, const Task& task) {
  in_python("the executor", Report::log,
            [&] { executor(nb::cpp_function([task] { Wait().run_without_gil(task); })); });
}

void write_log(LogLevel level, std::string_view line) {
  // Not a Gil: this thread ends with the service's last object, whose owner may hold the GIL.
  const nb::gil_scoped_acquire gil;
  try {
    imports.log_line(static_cast<int>(level), str_of(line));
  } catch (nb::python_error& error) {
    error.discard_as_unraisable("skipring's log");
  }
}

bool read_callback(Options& options, const std::string& name, nb::handle function) {
  if (name == "judge") {
    options.judge = [function](const Proposal& proposal) { return ask_judge(function, proposal); };
  } else if (name == "on_decision") {
    options.on_decision = listener<Decision>("on_decision", function);
  } else if (name == "on_view") {
    options.on_view = listener<View>("on_view", function);
  } else if (name == "hand_over") {
    options.hand_over = listener<View>("hand_over", function);
  } else if (name == "executor") {
    options.executor = [function](const Task& task) { execute(function, task); };
  } else if (name == "save_state") {
    options.save_state = [function] {
      return in_python("save_state", Report::log, [&] { return vector_of(function()); });
    };
  } else if (name == "load_state") {
    options.load_state = [function](std::span<const std::byte> state) {
      in_python("load_state", Report::log, [&] { function(unpickle(state)); });
    };
  } else if (name == "on_message") {
    for (const auto [channel, handler] : nb::cast<nb::dict>(function)) {
      options.on_message[nb::cast<int>(channel)] = listener<Message>("on_message", handler);
    }
  } else {
    return false;
  }
  return true;
}

bool read_value(Options& options, const std::string& name, nb::handle value) {
  const auto is = [&](const char* known, auto& field) {
    if (name == known) read_into(field, value);
    return name == known;
  };
  Tuning& tuning = options.tuning;
  return is("keep_decisions", options.keep_decisions) ||
         is("callback_threads", options.callback_threads) || is("route", options.route) ||
         is("inbox_limit_bytes", options.inbox_limit_bytes) ||
         is("survive_failures", options.survive_failures) || is("spares", options.spares) ||
         is("save_directory", options.save_directory) ||
         is("spawn.command", options.spawn.command) || is("spawn.hosts", options.spawn.hosts) ||
         is("spawn.group_size", options.spawn.group_size) ||
         is("spawn.parallel", options.spawn.parallel) ||
         is("max_message_bytes", tuning.max_message_bytes) ||
         is("window_bytes", tuning.window_bytes) || is("frame_bytes", tuning.frame_bytes) ||
         is("chunk_bytes", tuning.chunk_bytes) || is("pipeline_chunks", tuning.pipeline_chunks) ||
         is("direct_max_ranks", tuning.direct_max_ranks) ||
         is("relay_min_nodes", tuning.relay_min_nodes) || is("spin", tuning.spin) ||
         is("progress_core", tuning.progress_core) || is("poll_interval", tuning.poll_interval) ||
         is("stall_timeout", tuning.stall_timeout) ||
         is("failure_timeout", tuning.failure_timeout) ||
         is("waiters_drive", tuning.waiters_drive) || is("wake_socket", tuning.wake_socket) ||
         is("save_interval", tuning.save_interval);
}

}  // namespace

Options options_of(const nb::dict& keywords) {
  Options options{.on_log = write_log};
  for (const auto [key, value] : keywords) {
    const auto name = nb::cast<std::string>(key);
    try {
      if (read_callback(options, name, value) || read_value(options, name, value)) continue;
    } catch (const nb::cast_error&) {
      throw Error(Errc::invalid_argument, "the option " + name + " cannot be " +
                                              nb::cast<std::string>(nb::repr(value)) +
                                              ": that is of the wrong type, or out of range");
    }
    throw Error(Errc::invalid_argument, "a Service has no option '" + name + "'");
  }
  return options;
}

}  // namespace skipring::python
