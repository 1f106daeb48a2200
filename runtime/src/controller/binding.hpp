#pragma once

#include <atomic>
#include <kubeloop/controller/detail/declaration.hpp>

#include "cluster/cluster_runtime.hpp"
#include "controller/settled_applies.hpp"
#include "controller/split.hpp"
#include "controller/write_ledger.hpp"

namespace kubeloop::detail {

/// A read needs a cache that does not hold the server's objects.
class CacheUnavailable : public Error {
 public:
  CacheUnavailable(const std::string& message, bool loading) : Error(message), loading_(loading) {}
  /// There is no cause for alarm yet.
  [[nodiscard]] bool is_loading() const { return loading_; }

 private:
  bool loading_;
};

/// How long a cache may fail to load, other than by a refusal, before the keys that need it fail.
inline constexpr Duration cache_patience = std::chrono::seconds(30);

/// The cache of one namespace of a source, or of all if that is empty.
struct BoundCache {
  BoundCache(std::string name, std::shared_ptr<InformerCore> source)
      : namespace_(std::move(name)), informer(std::move(source)), ledger(informer) {}

  std::string namespace_;
  std::shared_ptr<InformerCore> informer;
  WriteLedger ledger;
  /// A write has shown that the kind exists, though the informer has yet to find it.
  std::atomic<bool> kind_proved = false;
};

struct BindOptions {
  /// As in ManagerOptions.
  std::vector<std::string> namespaces{};
  Duration resync{};
  std::size_t decoded_budget = 0;
  /// Null with shards off.
  std::shared_ptr<const Holdings> holdings{};
};

/// A source's informers and handlers. It is made, attached and detached on the caches' loop, and
/// may be read from any.
class Binding {
 public:
  using OnChange = std::function<void(const RawChange&)>;

  /// `reconciler` is kept for as long as an informer may call the source's functions.
  Binding(const Declaration& declaration, std::shared_ptr<const SourceSpec> spec,
          ClusterRuntime& cluster, Need need, const BindOptions& options,
          const std::shared_ptr<const void>& reconciler);

  /// `changed` is told whether the kind has come or gone.
  void follow_health(const std::function<void(bool came_or_went)>& changed);
  /// `handler` hears of every cached object now, and of each change from then on.
  void follow_changes(const OnChange& handler);
  /// Drops its handlers, and its hold on the informers.
  void detach();

  [[nodiscard]] const SourceSpec& spec() const { return *spec_; }
  [[nodiscard]] const ViewSpec& view() const { return spec_->view; }
  /// The name of its cluster's runtime.
  [[nodiscard]] const std::string& cluster() const { return cluster_; }
  [[nodiscard]] bool holds(const std::string& cluster_name, const ApiResource& resource) const;
  /// The caches that hold objects of that namespace; all for the empty one.
  [[nodiscard]] std::span<const std::unique_ptr<BoundCache>> caches(
      const std::string& namespace_name = {}) const;
  [[nodiscard]] SettledApplies& settled_applies() const { return settled_; }

  /// How its caches are split when shards are on.
  [[nodiscard]] Split split() const { return split_; }
  /// They are split now.
  [[nodiscard]] bool is_partial() const { return sieve_ != nullptr; }
  /// In the reconcile of `key`, they may lack `wanted` though it exists.
  [[nodiscard]] bool may_lack(const ObjectKey& wanted, const ObjectKey& key) const {
    return is_partial() && (split_ != Split::by_namespace || wanted.namespace_ != key.namespace_);
  }
  /// Whether they would keep such an object, selectors apart.
  [[nodiscard]] bool keeps(const ObjectMeta& metadata) const {
    return !sieve_ || sieve_(*decoded_entry(metadata, nullptr));
  }
  /// Has each cache list again, for the buckets of that gain.
  void catch_up(std::uint64_t gain) const;

  /// Each cache has loaded and caught up with `gain`, or has failed. Only for the caches' loop.
  [[nodiscard]] bool has_answered(std::uint64_t gain = 0) const;
  /// Some cache has loaded, or lacks a kind that is optional.
  [[nodiscard]] bool has_readable_cache() const;
  [[nodiscard]] bool is_kind_missing() const;
  /// Throws CacheUnavailable unless the caches of that namespace can be read, for a key of that
  /// gain.
  void check_readable(const std::string& namespace_name, TimePoint now,
                      std::uint64_t gain = 0) const;

  [[nodiscard]] EntryRef find(const ObjectKey& key) const;
  [[nodiscard]] RawSnapshot all(const std::string& namespace_name = {},
                                const Selector& labels = {}) const;
  [[nodiscard]] RawSnapshot indexed(const std::string& index, const std::string& value) const;
  /// For Role::owned.
  [[nodiscard]] RawSnapshot controlled_by(const ObjectMeta& owner) const;

 private:
  [[nodiscard]] bool lacks_optional_kind(const BoundCache& cache) const;
  [[nodiscard]] RawSnapshot gather(
      const std::string& namespace_name,
      const std::function<RawSnapshot(const EntryStore&)>& select) const;

  std::shared_ptr<const SourceSpec> spec_;
  std::string cluster_;
  Split split_;
  Sieve sieve_;
  /// Sorted by namespace.
  std::vector<std::unique_ptr<BoundCache>> caches_;
  mutable SettledApplies settled_;
  bool was_missing_ = false;
  mutable std::size_t awaited_ = 0;
  std::vector<std::unique_ptr<Caches::Hold>> holds_;
  std::vector<HandlerRegistration> handlers_;
};

/// Adds `more`, and keeps the whole sorted by key with nothing twice.
void merge_into(RawSnapshot& whole, RawSnapshot more);

}  // namespace kubeloop::detail
