#pragma once

#include "webhook/review.hpp"
#include "webhook/webhook_set.hpp"

namespace kubeloop::detail {

/// Converts the objects in the `request` of a ConversionReview: all of them, or none. Throws
/// DecodeError if the request is malformed. The arguments must outlive the task.
Task<ReviewAnswer> review_conversion(const WebhookSet& webhooks, const Json& request,
                                     const ReviewTools& tools);

}  // namespace kubeloop::detail
