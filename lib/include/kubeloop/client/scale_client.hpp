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
  using Scale = api::autoscaling::v1::Scale;

  template <Object T>
  explicit ScaleClient(const ResourceClient<T>& objects) : access_(objects.detail_access()) {}

  Task<Scale> get(std::string_view name, const CallOptions& options = {}) const;
  /// A conflict if the object changed since `scale` was read.
  Task<Scale> update(const Scale& scale, const WriteOptions& options = {}) const;
  /// Whatever they were before.
  Task<Scale> set_replicas(std::string_view name, std::int32_t replicas,
                           const WriteOptions& options = {}) const;

 private:
  detail::ResourceAccess access_;
};

}  // namespace kubeloop
