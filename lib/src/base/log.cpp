#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <kubeloop/base/log.hpp>

#include "base/quote.hpp"

namespace kubeloop {
namespace {

std::string log_value(std::string_view value) {
  std::string text = detail::printable(value);
  if (!text.empty() && text.find_first_of(" \"=\\") == std::string::npos) return text;
  std::string out = "\"";
  for (const char letter : text) {
    if (letter == '"') out += '\\';
    out += letter;
  }
  // A final backslash would swallow the closing quote.
  if (out.back() == '\\') out += ' ';
  return out + '"';
}

class StderrLogSink final : public LogSink {
 public:
  explicit StderrLogSink(LogLevel lowest)
      : lowest_(lowest), logger_("", std::make_shared<spdlog::sinks::stderr_sink_mt>()) {
    logger_.set_level(spdlog::level::trace);
    logger_.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc);
  }

  [[nodiscard]] bool enabled(LogLevel level) const override { return level >= lowest_; }

  void write(LogLevel level, std::string_view message, std::span<const LogField> fields) override {
    static constexpr std::array levels{spdlog::level::debug, spdlog::level::info,
                                       spdlog::level::warn, spdlog::level::err};
    std::string line = detail::printable(message);
    for (const LogField& field : fields) {
      line += ' ' + log_value(field.key) + '=' + log_value(field.value);
    }
    logger_.log(levels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(line));
  }

 private:
  LogLevel lowest_;
  spdlog::logger logger_;
};

}  // namespace

std::shared_ptr<LogSink> stderr_log_sink(LogLevel lowest) {
  return std::make_shared<StderrLogSink>(lowest);
}

Logger::Logger() {
  // Options hold a Logger by default, so making one must cost next to nothing.
  static const std::shared_ptr<LogSink> standard = stderr_log_sink(LogLevel::warning);
  sink_ = standard;
}

std::vector<LogField> Logger::joined(Fields fields) const {
  std::vector<LogField> all;
  if (fields_) all = *fields_;
  all.insert(all.end(), fields);
  return all;
}

Logger Logger::with(Fields fields) const {
  Logger wider(sink_);
  wider.fields_ = std::make_shared<const std::vector<LogField>>(joined(fields));
  return wider;
}

void Logger::log(LogLevel level, std::string_view message, Fields fields) const {
  if (enabled(level)) sink_->write(level, message, joined(fields));
}

}  // namespace kubeloop
