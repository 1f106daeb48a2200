#include "webhook/review.hpp"

#include <typeinfo>

#include <boost/core/demangle.hpp>

namespace kubeloop::detail {

std::string report_handler_failure(const std::exception_ptr& failure, const Logger& log,
                                   bool sees_secret) {
  if (is_cancellation(failure)) std::rethrow_exception(failure);
  std::string cause;
  bool timed_out = false;
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    timed_out = dynamic_cast<const TimeoutError*>(&error) != nullptr;
    cause = sees_secret ? boost::core::demangle(typeid(error).name()) +
                              ", whose message is left out since it may quote the Secret"
                        : error.what();
  } catch (...) {
    cause = "an exception that is no std::exception";
  }
  log.error("a webhook failed", {{"error", cause}});
  return timed_out ? "the webhook ran out of time"
                   : "the webhook failed, and the operator's log has the cause";
}

}  // namespace kubeloop::detail
