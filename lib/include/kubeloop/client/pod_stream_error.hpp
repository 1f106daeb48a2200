#pragma once

#include <kubeloop/base/error.hpp>

namespace kubeloop {

/// The API server opened a stream to a Pod, but the Pod's side failed: there is no such program,
/// say, or nothing listens on the port.
class PodStreamError : public Error {
 public:
  using Error::Error;
};

}  // namespace kubeloop
