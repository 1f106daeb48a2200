#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <kubeloop/base/compiler.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop {

enum class LogLevel : std::uint8_t { debug, info, warning, error };

/// A named value on a log line.
struct LogField {
  LogField(std::string_view name, std::string_view text) : key(name), value(text) {}
  template <std::integral Number>
  LogField(std::string_view name, Number number) : key(name), value(std::to_string(number)) {}

  std::string key;
  std::string value;
};

/// Where log lines go. Called from any thread.
class LogSink {
 public:
  virtual ~LogSink() = default;
  [[nodiscard]] virtual bool enabled(LogLevel level) const = 0;
  virtual void write(LogLevel level, std::string_view message,
                     std::span<const LogField> fields) = 0;
};

/// Writes lines of `lowest` level and above to standard error. Control characters are escaped, so
/// one call is always one line.
std::shared_ptr<LogSink> stderr_log_sink(LogLevel lowest);

/// A sink, and fields that are added to every line. Cheap to copy.
class Logger {
 public:
  using Fields = std::initializer_list<LogField>;

  /// Writes warnings and errors to standard error.
  Logger();
  /// A null sink discards everything.
  explicit Logger(std::shared_ptr<LogSink> sink) : sink_(std::move(sink)) {}

  [[nodiscard]] Logger with(Fields fields) const;
  [[nodiscard]] bool enabled(LogLevel level) const { return sink_ && sink_->enabled(level); }

  void log(LogLevel level, std::string_view message, Fields fields = {}) const;
  void debug(std::string_view text, Fields fields = {}) const {
    log(LogLevel::debug, text, fields);
  }
  void info(std::string_view text, Fields fields = {}) const { log(LogLevel::info, text, fields); }
  void warning(std::string_view text, Fields fields = {}) const {
    log(LogLevel::warning, text, fields);
  }
  void error(std::string_view text, Fields fields = {}) const {
    log(LogLevel::error, text, fields);
  }

 private:
  [[nodiscard]] std::vector<LogField> joined(Fields fields) const;

  std::shared_ptr<LogSink> sink_;
  std::shared_ptr<const std::vector<LogField>> fields_;
};

}  // namespace kubeloop
