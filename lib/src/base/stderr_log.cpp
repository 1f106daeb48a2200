// The two formats in which logs go to standard error.
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <kubeloop/base/json_log.hpp>

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/quote.hpp"
#include "base/utf8.hpp"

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

std::string text_log_line(std::string_view message, std::span<const LogField> fields) {
  std::string line = detail::printable(message);
  for (const LogField& field : fields) {
    line += ' ' + log_value(field.key) + '=' + log_value(field.value);
  }
  return line;
}

std::string json_log_line(std::string_view message, std::span<const LogField> fields) {
  boost::json::object line;
  line["msg"] = detail::repair_utf8(message);
  for (const LogField& field : fields) {
    const bool taken = field.key == "ts" || field.key == "level" || field.key == "msg";
    line[(taken ? "field." : "") + detail::repair_utf8(field.key)] =
        detail::repair_utf8(field.value);
  }
  // The pattern has opened the object.
  return boost::json::serialize(line).substr(1);
}

class StderrLogSink final : public LogSink {
 public:
  using Format = std::string (*)(std::string_view message, std::span<const LogField> fields);

  /// `pattern` is spdlog's, and gives the time and the level. `format` gives the rest.
  StderrLogSink(LogLevel lowest, const char* pattern, Format format)
      : lowest_(lowest),
        format_(format),
        logger_("", std::make_shared<spdlog::sinks::stderr_sink_mt>()) {
    logger_.set_level(spdlog::level::trace);
    logger_.set_pattern(pattern, spdlog::pattern_time_type::utc);
  }

  [[nodiscard]] bool enabled(LogLevel level) const override { return level >= lowest_; }

  void write(LogLevel level, std::string_view message, std::span<const LogField> fields) override {
    static constexpr std::array levels{spdlog::level::debug, spdlog::level::info,
                                       spdlog::level::warn, spdlog::level::err};
    const std::string line = format_(message, fields);
    logger_.log(levels.at(static_cast<std::size_t>(level)), spdlog::string_view_t(line));
  }

 private:
  LogLevel lowest_;
  Format format_;
  spdlog::logger logger_;
};

}  // namespace

std::shared_ptr<LogSink> stderr_log_sink(LogLevel lowest) {
  return std::make_shared<StderrLogSink>(lowest, "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", text_log_line);
}

std::shared_ptr<LogSink> stderr_json_log_sink(LogLevel lowest) {
  return std::make_shared<StderrLogSink>(lowest, R"({"ts":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)",
                                         json_log_line);
}

}  // namespace kubeloop
