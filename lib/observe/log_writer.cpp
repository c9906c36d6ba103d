#include "observe/log_writer.hpp"

namespace skipring::observe {
using ApplicationSink = spdlog::sinks::sink;
}

// The application may have another version of spdlog or fmt, whose functions have the same names
// and other layouts. So this copy is compiled from the headers, in namespaces of its own. Hidden
// visibility would not do: a static library's inline functions are merged with the program's.
#undef SPDLOG_COMPILED_LIB
#undef SPDLOG_SHARED_LIB
#undef FMT_SHARED
#define FMT_HEADER_ONLY
#define spdlog skipring_spdlog  // NOLINT(readability-identifier-naming)
#define fmt skipring_fmt        // NOLINT(readability-identifier-naming)
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace skipring::observe {
namespace {

static_assert(static_cast<int>(LogLevel::trace) == spdlog::level::trace &&
              static_cast<int>(LogLevel::error) == spdlog::level::err);

spdlog::sink_ptr sink_or_standard_error(const std::shared_ptr<ApplicationSink>& sink) {
  if (!sink) return std::make_shared<spdlog::sinks::stderr_sink_mt>();
  // The same class under its other name. A logger reads only its level and calls only its virtual
  // functions, which run the application's spdlog.
  return std::reinterpret_pointer_cast<spdlog::sinks::sink>(sink);
}

}  // namespace

struct LogWriter::Logger : spdlog::logger {
  using logger::logger;
};

LogWriter::LogWriter(const std::shared_ptr<ApplicationSink>& sink)
    : logger_(std::make_unique<Logger>("skipring", sink_or_standard_error(sink))) {
  logger_->set_level(spdlog::level::trace);
}

LogWriter::~LogWriter() = default;

void LogWriter::write(const LogLine& line) {
  logger_->log(line.time, {}, static_cast<spdlog::level::level_enum>(line.level),
               spdlog::string_view_t(line.text));
}

void LogWriter::flush() { logger_->flush(); }

}  // namespace skipring::observe
