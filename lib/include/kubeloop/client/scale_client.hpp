#pragma once

#include <kubeloop/api/autoscaling/v1.hpp>
#include <kubeloop/client/resource_client.hpp>

namespace kubeloop {

/// Reads and sets the replicas of any kind that has the scale subresource, built in or custom.
/// Cheap to copy. For a kind without it, the server answers that it `is_not_found()`.
///
///     co_await ScaleClient(client.resource<Deployment>("web")).set_replicas("blog", 3);
class ScaleClient {
 public:
  /// The wanted and the present number of replicas, in the same form for every kind.
  using Scale = api::autoscaling::v1::Scale;

  /// For the kind and the namespace of `objects`.
  template <Object T>
  explicit ScaleClient(const ResourceClient<T>& objects) : access_(objects.detail_access()) {}

  /// Reads the scale of one object. Throws an ApiError that `is_not_found()` if there is none.
  Task<Scale> get(std::string_view name, const CallOptions& options = {}) const;
  /// Writes back what `get` gave. A conflict if the object changed since `scale` was read.
  Task<Scale> update(const Scale& scale, const WriteOptions& options = {}) const;
  /// Sets the wanted replicas, whatever they were before.
  Task<Scale> set_replicas(std::string_view name, std::int32_t replicas,
                           const WriteOptions& options = {}) const;

 private:
  detail::ResourceAccess access_;
};

}  // namespace kubeloop
