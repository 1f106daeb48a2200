#pragma once

#include <kubeloop/cache/detail/informer_core.hpp>
#include <kubeloop/cache/lister.hpp>
#include <kubeloop/client/resource_client.hpp>

namespace kubeloop {

/// Keeps a cache of one kind up to date, and tells handlers what changes. Copies are the same
/// informer. Use it on its client's loop, but for what is marked as safe from any thread.
///
///     Informer<Pod> pods(client.resource<Pod>("web"), {.labels = "app=blog"});
///     auto printing = pods.on_add([](const Change<Pod>& pod) { std::cout << pod.key().name; });
///     co_await pods.run();
template <Object T>
class Informer {
 public:
  /// Hears of one change. It may keep a copy of the Change.
  using Handler = std::function<void(const Change<T>&)>;

  /// For the kind and the namespace of `client`. Nothing is sent before `run`. Throws
  /// InvalidArgument for options that cannot work.
  explicit Informer(const ResourceClient<T>& client, InformerOptions options = {})
      : core_(std::make_shared<detail::InformerCore>(client.detail_access(), std::move(options))) {}
  explicit Informer(std::shared_ptr<detail::InformerCore> core) : core_(std::move(core)) {}

  /// Runs until it is cancelled: every failure is logged and retried. Call it once, and not at all
  /// for an informer from SharedInformers.
  Task<> run() const { return core_->run(); }

  /// Adds a handler for every change, for as long as the result is held. Handlers run on the loop,
  /// one at a time, in the order in which they were added, and after the cache has changed. They
  /// must not block. One that throws is logged and stops nothing. A handler that is added late
  /// first gets, within this call, an add for each object in the cache.
  HandlerRegistration on_change(Handler handler) const { return on({}, std::move(handler)); }
  /// `on_add`, `on_update` and `on_delete` are `on_change` for one type of change.
  HandlerRegistration on_add(Handler handler) const {
    return on(ChangeType::added, std::move(handler));
  }
  HandlerRegistration on_update(Handler handler) const {
    return on(ChangeType::updated, std::move(handler));
  }
  HandlerRegistration on_delete(Handler handler) const {
    return on(ChangeType::deleted, std::move(handler));
  }

  /// As `Indexer::add_index`, before or after the start. Safe from any thread.
  void add_index(std::string name, IndexFunction<T> function) const {
    core_->store()->add_index(std::move(name), detail::erase_index<T>(std::move(function)));
  }
  void add_index(std::string name, const FieldPath<T>& field) const {
    core_->store()->add_field_index(std::move(name), field.detail_chain());
  }
  /// Reads this informer's cache. Safe from any thread.
  [[nodiscard]] Lister<T> lister() const { return Lister<T>(core_); }

  /// Whether the first list is in the cache, and the handlers have had it. Safe from any thread.
  [[nodiscard]] bool has_synced() const { return core_->has_synced(); }
  /// Waits until `has_synced`, however long it takes: see `with_timeout`, and `last_error` for the
  /// reason.
  Task<> wait_for_sync() const { return core_->wait_for_sync(); }
  /// Why it cannot list or watch. Empty unless it is failing now. Safe from any thread.
  [[nodiscard]] std::optional<WatchFailure> last_error() const { return core_->last_error(); }
  /// How many times an object has arrived that does not fit `T`. Safe from any thread.
  [[nodiscard]] std::uint64_t decode_failures() const { return core_->decode_failures(); }
  /// How many bytes the cache holds now. Safe from any thread.
  [[nodiscard]] CacheMemory memory() const { return core_->memory(); }

  /// For the library's own use.
  [[nodiscard]] const std::shared_ptr<detail::InformerCore>& detail_core() const { return core_; }

 private:
  HandlerRegistration on(std::optional<ChangeType> type, Handler handler) const {
    if (!handler) return core_->add_handler(nullptr);
    return core_->add_handler([type, typed = std::move(handler)](const detail::RawChange& change) {
      if (!type || change.type == *type) typed(Change<T>(change));
    });
  }

  std::shared_ptr<detail::InformerCore> core_;
};

}  // namespace kubeloop
