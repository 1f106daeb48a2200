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

/// How much a line matters, from least to most.
enum class LogLevel : std::uint8_t { debug, info, warning, error };

/// A named value on a log line, as in `{"replicas", 3}`. It owns its `key` and its `value`.
struct LogField {
  /// Copies the text, or writes the number in decimal digits.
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
  /// Whether lines of that level are wanted. A Logger calls `write` only for those.
  [[nodiscard]] virtual bool enabled(LogLevel level) const = 0;
  /// Takes one line. The logger's own fields come first, and a name may repeat. The message and the
  /// fields are valid only during the call.
  virtual void write(LogLevel level, std::string_view message,
                     std::span<const LogField> fields) = 0;
};

/// Writes lines of `lowest` level and above to standard error. Control characters are escaped, so
/// one call is always one line.
std::shared_ptr<LogSink> stderr_log_sink(LogLevel lowest);

/// A sink, and fields that are added to every line. Cheap to copy.
class Logger {
 public:
  /// As in `{{"pod", name}, {"attempt", 3}}`.
  using Fields = std::initializer_list<LogField>;

  /// Writes warnings and errors to standard error.
  Logger();
  /// A null sink discards everything.
  explicit Logger(std::shared_ptr<LogSink> sink) : sink_(std::move(sink)) {}

  /// A logger for the same sink, which adds these fields to every line too.
  [[nodiscard]] Logger with(Fields fields) const;
  /// Whether the sink wants lines of that level. Ask before you work out a costly field.
  [[nodiscard]] bool enabled(LogLevel level) const { return sink_ && sink_->enabled(level); }

  /// Writes one line, if the sink wants its level. The level of `debug`, `info`, `warning` and
  /// `error` is their name.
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
