#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <kubeloop/base/json_log.hpp>

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/utf8.hpp"

namespace kubeloop {
namespace {

class JsonLogSink final : public LogSink {
 public:
  explicit JsonLogSink(LogLevel lowest)
      : lowest_(lowest), logger_("", std::make_shared<spdlog::sinks::stderr_sink_mt>()) {
    logger_.set_pattern(R"({"ts":"%Y-%m-%dT%H:%M:%S.%eZ",%v)", spdlog::pattern_time_type::utc);
  }

  [[nodiscard]] bool enabled(LogLevel level) const override { return level >= lowest_; }

  void write(LogLevel level, std::string_view message, std::span<const LogField> fields) override {
    static constexpr std::array names{"debug", "info", "warning", "error"};
    boost::json::object line;
    line["level"] = names.at(static_cast<std::size_t>(level));
    line["msg"] = detail::repair_utf8(message);
    for (const LogField& field : fields) {
      const bool taken = field.key == "ts" || field.key == "level" || field.key == "msg";
      line[(taken ? "field." : "") + detail::repair_utf8(field.key)] =
          detail::repair_utf8(field.value);
    }
    // The pattern has opened the object.
    const std::string rest = boost::json::serialize(line).substr(1);
    logger_.log(spdlog::level::info, spdlog::string_view_t(rest));
  }

 private:
  LogLevel lowest_;
  spdlog::logger logger_;
};

}  // namespace

std::shared_ptr<LogSink> stderr_json_log_sink(LogLevel lowest) {
  return std::make_shared<JsonLogSink>(lowest);
}

}  // namespace kubeloop
