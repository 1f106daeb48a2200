#pragma once

#include <kubeloop/cache/informer.hpp>
#include <kubeloop/client/client.hpp>

namespace kubeloop {

/// Gives all who ask for the same view of a cluster the same informer, and so one watch and one
/// cache. A view is a kind, a namespace, the selectors and the C++ type. Its informer resyncs at
/// the shortest period that anyone asked for, has the largest budget, and lists as the first to ask
/// said.
///
/// Copies share their informers. Use it on the client's loop.
class SharedInformers {
 public:
  /// It starts with no informer. Each is made when it is first asked for.
  explicit SharedInformers(Client client);

  /// The informer of a kind, in one namespace or across all.
  template <Resource T>
  [[nodiscard]] Informer<T> resource(std::string namespace_name = {},
                                     const InformerOptions& options = {}) const {
    return share(client().resource<T>(std::move(namespace_name)), options);
  }
  /// The same for a kind that has no struct.
  [[nodiscard]] Informer<DynamicObject> dynamic(ApiResource resource,
                                                std::string namespace_name = {},
                                                const InformerOptions& options = {}) const {
    return share(client().dynamic(std::move(resource), std::move(namespace_name)), options);
  }
  /// The same for a cache that holds nothing but metadata.
  [[nodiscard]] Informer<PartialObjectMetadata> metadata(
      ApiResource resource, std::string namespace_name = {},
      const InformerOptions& options = {}) const {
    return share(client().metadata(std::move(resource), std::move(namespace_name)), options);
  }

  /// Runs every informer, also those that are asked for later, until it is cancelled. Call it once.
  Task<> run() const;
  /// Waits until all that have been asked for have synced.
  Task<> wait_for_sync() const;
  /// Whether `wait_for_sync` would return at once.
  [[nodiscard]] bool has_synced() const;

  /// The client through which the informers list and watch.
  [[nodiscard]] const Client& client() const;

  /// For the library's own use. `access` must be for the same cluster.
  [[nodiscard]] std::shared_ptr<detail::InformerCore> detail_core(
      const detail::ResourceAccess& access, const InformerOptions& options) const;
  /// In the order in which they were first asked for.
  [[nodiscard]] const std::vector<std::shared_ptr<detail::InformerCore>>& detail_cores() const;

 private:
  template <Object T>
  [[nodiscard]] Informer<T> share(const ResourceClient<T>& source,
                                  const InformerOptions& options) const {
    return Informer<T>(detail_core(source.detail_access(), options));
  }

  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace kubeloop
