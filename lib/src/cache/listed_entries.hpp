#pragma once

#include <kubeloop/cache/delta.hpp>
#include <set>

namespace kubeloop::detail {

/// The objects of a list or of a watch-list's start, so far: the latest state of each.
class ListedEntries {
 public:
  void put(RawDelta delta) {
    erase(delta.entry->key());
    deltas_.insert(deltas_.end(), std::move(delta));
  }

  void erase(const ObjectKey& key) {
    if (const auto found = deltas_.find(key); found != deltas_.end()) deltas_.erase(found);
  }

  /// Sorted by key.
  std::vector<RawDelta> take() {
    std::vector<RawDelta> sorted;
    sorted.reserve(deltas_.size());
    while (!deltas_.empty()) sorted.push_back(std::move(deltas_.extract(deltas_.begin()).value()));
    return sorted;
  }

 private:
  struct ByKey {
    using is_transparent = void;
    bool operator()(const RawDelta& left, const RawDelta& right) const {
      return left.entry->key() < right.entry->key();
    }
    bool operator()(const RawDelta& left, const ObjectKey& right) const {
      return left.entry->key() < right;
    }
    bool operator()(const ObjectKey& left, const RawDelta& right) const {
      return left < right.entry->key();
    }
  };

  std::set<RawDelta, ByKey> deltas_;
};

}  // namespace kubeloop::detail
