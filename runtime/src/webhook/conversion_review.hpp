#pragma once

#include "webhook/review.hpp"
#include "webhook/webhook_set.hpp"

namespace kubeloop::detail {

struct ConversionAsked {
  Json uid{};
  Json desired_version{};
  /// They may be a whole list, so each stays text until its turn comes.
  std::optional<std::vector<RawJson>> objects{};
};

struct ConversionBody {
  /// Throws DecodeError.
  static ConversionBody parse(std::string_view text);

  Json api_version{};
  Json kind{};
  ConversionAsked request{};
};

/// Converts all of the objects, or none. Throws DecodeError if the request is malformed. The
/// arguments must outlive the task.
Task<ReviewAnswer> review_conversion(const WebhookSet& webhooks, const ConversionAsked& request,
                                     const ReviewTools& tools);

}  // namespace kubeloop::detail
