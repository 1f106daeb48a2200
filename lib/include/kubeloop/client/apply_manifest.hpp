#pragma once

#include <cstddef>
#include <exception>
#include <kubeloop/client/client.hpp>
#include <kubeloop/object/manifest.hpp>

namespace kubeloop {

/// For `apply_manifest`. They hold for every object of the manifest.
struct ManifestOptions {
  /// For objects that name none. Empty means the client's `default_namespace`.
  std::string namespace_{};
  /// `field_manager` and `force` are as in ApplyOptions.
  std::string field_manager{};
  bool force = false;
  /// Stores nothing, so an object fails if it needs a Namespace or CRD that only the manifest has.
  bool dry_run = false;
  /// How long the server may take to serve each new CRD.
  Duration crd_timeout = std::chrono::minutes(1);
};

/// An object of a manifest could not be applied. The message names it.
class ManifestError : public Error {
 public:
  /// `apply_manifest` makes these. The arguments are what `what`, `index` and `cause` give.
  ManifestError(const std::string& message, std::size_t index, std::exception_ptr cause)
      : Error(message), index_(index), cause_(std::move(cause)) {}

  /// The place of the failed object in the manifest, from 0.
  [[nodiscard]] std::size_t index() const { return index_; }
  /// Why it failed, such as an ApiError.
  [[nodiscard]] const std::exception_ptr& cause() const { return cause_; }

 private:
  std::size_t index_;
  std::exception_ptr cause_;
};

/// Applies the objects in order, on the server's side, and gives them as the server then holds
/// them. It waits until the manifest's CRDs are served: before their first object, or at the end.
///
/// The first failure throws ManifestError. What was applied before stays, and applying again is
/// safe. If an object has no name, or was read from a server, nothing at all is sent.
///
///     co_await apply_manifest(client, read_manifest("install.yaml"));
Task<std::vector<DynamicObject>> apply_manifest(Client client, std::vector<DynamicObject> objects,
                                                ManifestOptions options = {});

}  // namespace kubeloop
