#pragma once

#include <kubeloop/base/log.hpp>
#include <set>
#include <string>

namespace kubeloop::fake::detail {

/// Tells the user, once for each, about the things that a real server would do and this one won't.
class Notices {
 public:
  explicit Notices(Logger logger) : logger_(std::move(logger)) {}

  /// `feature` is a phrase such as "admission webhooks", and `met_in` where it came up.
  void not_modelled(std::string_view feature, std::string_view met_in) {
    if (!said_.emplace(feature).second) return;
    logger_.warning("the fake API server does not model " + std::string(feature),
                    {{"met_in", met_in}});
  }

 private:
  Logger logger_;
  std::set<std::string> said_;
};

}  // namespace kubeloop::fake::detail
