#pragma once

#include <kubeloop/base/log.hpp>
#include <mutex>

namespace kubeloop::test {

/// Keeps all that its logger writes.
class RecordedLog {
 public:
  [[nodiscard]] Logger logger() const { return Logger(sink_); }

  /// The lines of `lowest` level and above, as "message key=value".
  [[nodiscard]] std::string text(LogLevel lowest = LogLevel::debug) const {
    const std::scoped_lock lock(sink_->mutex);
    std::string all;
    for (const auto& [level, line] : sink_->lines) {
      if (level >= lowest) all += line + '\n';
    }
    return all;
  }

 private:
  struct Sink final : LogSink {
    [[nodiscard]] bool enabled(LogLevel /*level*/) const override { return true; }
    void write(LogLevel level, std::string_view message,
               std::span<const LogField> fields) override {
      std::string line(message);
      for (const LogField& field : fields) line += ' ' + field.key + '=' + field.value;
      const std::scoped_lock lock(mutex);
      lines.emplace_back(level, std::move(line));
    }

    std::mutex mutex;
    std::vector<std::pair<LogLevel, std::string>> lines;
  };

  std::shared_ptr<Sink> sink_ = std::make_shared<Sink>();
};

}  // namespace kubeloop::test
