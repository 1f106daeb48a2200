#pragma once

#include <functional>
#include <kubeloop/http/round_tripper.hpp>
#include <memory>
#include <string>

namespace kubeloop::conformance {

struct HostedWebhook {
  /// Without a path.
  std::string url;
  std::string ca_pem;
};

/// An API server under test, and the loop that reaches it. Rules cannot tell which one it is.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual RoundTripper& round_tripper() = 0;
  /// Runs the task to its end. Throws if that takes too long.
  virtual void run(Task<> task) = 0;
  /// Lets the server work until the condition holds. False if it never does.
  virtual bool eventually(const std::function<bool()>& condition) = 0;
  /// Makes the server forget its history before `latest`, its newest resourceVersion.
  virtual void compact(const std::string& latest) = 0;
  /// The garbage collector learns of a new CRD now, not at its next discovery.
  virtual void notice_new_kinds() = 0;
  /// Lets the server reach `webhook`, which may be called on another thread. Once for a backend.
  virtual HostedWebhook host(std::shared_ptr<RoundTripper> webhook) = 0;
};

/// The shared control plane.
std::unique_ptr<Backend> make_real_backend();
/// A new fake::ApiServer, in virtual time.
std::unique_ptr<Backend> make_fake_backend();

/// The one of those that the command line chose.
std::unique_ptr<Backend> make_backend();

}  // namespace kubeloop::conformance
