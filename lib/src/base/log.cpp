#include <kubeloop/base/log.hpp>

namespace kubeloop {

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
