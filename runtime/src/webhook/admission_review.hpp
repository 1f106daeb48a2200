#pragma once

#include "webhook/review.hpp"
#include "webhook/review_document.hpp"
#include "webhook/webhook_set.hpp"

namespace kubeloop::detail {

/// Runs a webhook's handlers for the `request` of an AdmissionReview. Throws DecodeError if that is
/// not one that an API server would send to this webhook. The arguments must outlive the task.
Task<ReviewAnswer> review_admission(const AdmissionHook& hook, ReviewDocument& review,
                                    const ReviewTools& tools);

}  // namespace kubeloop::detail
