// The only test file that includes spdlog, which is slow to compile.

#include "runtime/helpers.hpp"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

namespace test {
namespace {

class JournalSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit JournalSink(Journal& journal) : journal_(journal) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    journal_.add(std::string(message.payload.data(), message.payload.size()));
  }
  void flush_() override {}

  Journal& journal_;
};

}  // namespace

std::shared_ptr<spdlog::sinks::sink> sink_into(Journal& journal) {
  return std::make_shared<JournalSink>(journal);
}

void shut_spdlog_down() { spdlog::shutdown(); }

}  // namespace test
