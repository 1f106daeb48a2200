#pragma once

#include <kubeloop/base/log.hpp>

namespace kubeloop {

/// Writes lines of `lowest` level and above to standard error, each one JSON object: "ts", "level",
/// "msg", and then the fields as strings. A field with one of those three names gets the prefix
/// "field.", and of a repeated field the last value counts.
std::shared_ptr<LogSink> stderr_json_log_sink(LogLevel lowest);

}  // namespace kubeloop
