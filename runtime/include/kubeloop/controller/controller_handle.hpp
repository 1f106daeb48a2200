#pragma once

#include <kubeloop/object/object_key.hpp>
#include <memory>

namespace kubeloop {

namespace detail {
class Inbox;
}

/// Lets the world outside Kubernetes ask for a reconcile. Cheap to copy, and safe from any thread.
class ControllerHandle {
 public:
  ControllerHandle() = default;
  explicit ControllerHandle(std::shared_ptr<detail::Inbox> inbox) : inbox_(std::move(inbox)) {}

  /// Has that key reconciled. Before the controller starts the key is kept, and after it has
  /// stopped it is dropped.
  void trigger(const ObjectKey& key) const;

 private:
  std::shared_ptr<detail::Inbox> inbox_;
};

}  // namespace kubeloop
