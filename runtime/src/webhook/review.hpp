// What answering an AdmissionReview and a ConversionReview have in common.
#pragma once

#include <exception>
#include <kubeloop/client/client.hpp>

namespace kubeloop::detail {

struct ReviewTools {
  /// Refuses to write.
  Client reader;
  Client writer;
  Logger log;
};

struct ReviewAnswer {
  /// The review's `response`, but for its uid.
  JsonObject response{};
  /// If not empty, its `convertedObjects` as text, which is far smaller than a document.
  std::string converted_objects{};
  /// For metrics: "allowed", "patched", "denied", "converted" or "failed".
  std::string_view outcome{};
  /// If not empty, this is sent as an HTTP error instead, and the server's failure policy decides.
  std::string error{};
};

/// Handlers are stopped a little before an API server gives up, so that it learns why.
constexpr Duration handler_time(Duration server_timeout) { return server_timeout / 10 * 9; }

/// Logs a handler's exception, and gives the words for the request's sender, who may not be
/// entitled to what the exception says. Where handlers see a Secret, the log is not either.
/// Rethrows a cancellation.
std::string report_handler_failure(const std::exception_ptr& failure, const Logger& log,
                                   bool sees_secret);

}  // namespace kubeloop::detail
