// Filters for `Source::when`. Each lets every add and delete through, and no resync.
#pragma once

#include <kubeloop/cache/change.hpp>

namespace kubeloop {

namespace detail {
bool generation_differs(const CacheEntry& before, const CacheEntry& after);
}

/// The spec changed, or the kind counts no generations.
inline constexpr auto generation_changed = []<class T>(const Change<T>& change) {
  return change.type() != ChangeType::updated ||
         detail::generation_differs(*change.detail_raw().before, change.entry());
};

/// A label was added, changed or removed. The objects are not decoded to find out.
inline constexpr auto labels_changed = []<class T>(const Change<T>& change) {
  return change.type() != ChangeType::updated ||
         !change.detail_raw().before->same_labels(change.entry());
};

/// What `part` picks from an object changed, as in
///
///     changed([](const Pod& pod) { return pod.status.phase; })
template <class Part>
constexpr auto changed(Part part) {
  return [part]<class T>(const Change<T>& change) {
    return change.type() != ChangeType::updated ||
           !(part(*change.before()) == part(*change.after()));
  };
}

/// An annotation was added, changed or removed.
inline constexpr auto annotations_changed =
    changed([](const auto& object) -> const auto& { return object.metadata.annotations; });

/// Anything but a resync.
inline constexpr auto version_changed = []<class T>(const Change<T>& change) {
  return !change.detail_raw().resync;
};

/// Passes what any of the predicates passes.
template <class... Predicates>
constexpr auto either(Predicates... predicates) {
  return [predicates...]<class T>(const Change<T>& change) { return (predicates(change) || ...); };
}

}  // namespace kubeloop
