#pragma once

#include <kubeloop/client/resource_client.hpp>
#include <kubeloop/generated/clientset.hpp>

namespace kubeloop {

/// The way to one cluster, from one loop. Cheap to copy.
///
///     Client client(loop, load_config());
///     Pod pod = co_await client.resource<Pod>("web").get("blog-0");
///
/// Each built-in group version also has a view, for files that include its header:
///
///     Deployment blog = co_await client.apps_v1().deployments("web").get("blog");
class Client : public RestClient, public detail::Clientset<Client> {
 public:
  using RestClient::RestClient;

  /// A typed client, in one namespace or across all.
  template <detail::CheckedObject T>
    requires Resource<T>
  [[nodiscard]] ResourceClient<T> resource(std::string namespace_name = {}) const {
    return client_for<T>(resource_of<T>(), std::move(namespace_name));
  }

  /// A client for a kind that has no struct.
  [[nodiscard]] ResourceClient<DynamicObject> dynamic(ApiResource resource,
                                                      std::string namespace_name = {}) const {
    return client_for<DynamicObject>(std::move(resource), std::move(namespace_name));
  }

  /// A client to which the server sends nothing but metadata.
  [[nodiscard]] ResourceClient<PartialObjectMetadata> metadata(
      ApiResource resource, std::string namespace_name = {}) const {
    return client_for<PartialObjectMetadata>(std::move(resource), std::move(namespace_name));
  }

 private:
  template <Object T>
  [[nodiscard]] ResourceClient<T> client_for(ApiResource resource,
                                             std::string namespace_name) const {
    return ResourceClient<T>(detail::ResourceAccess(
        *this, std::move(resource), *detail::table_of<T>(), std::move(namespace_name)));
  }
};

}  // namespace kubeloop
