#pragma once

#include <compare>
#include <functional>
#include <kubeloop/object/meta.hpp>
#include <string>

namespace kubeloop {

/// Names one object of a kind, by its `namespace_` and its `name`. A cluster-scoped object has no
/// namespace. Keys can be sorted and hashed.
struct ObjectKey {
  std::string namespace_{};
  std::string name{};

  /// "web/blog", or the name alone.
  [[nodiscard]] std::string to_string() const {
    return namespace_.empty() ? name : namespace_ + '/' + name;
  }

  auto operator<=>(const ObjectKey&) const = default;
};

/// The namespace and the name in that metadata, or in that of an object.
inline ObjectKey key_of(const ObjectMeta& metadata) { return {metadata.namespace_, metadata.name}; }

template <class T>
  requires requires(const T& object) { key_of(object.metadata); }
ObjectKey key_of(const T& object) {
  return key_of(object.metadata);
}

}  // namespace kubeloop

template <>
struct std::hash<kubeloop::ObjectKey> {
  std::size_t operator()(const kubeloop::ObjectKey& key) const noexcept {
    const std::hash<std::string> text_hash;
    return text_hash(key.namespace_) * 31 + text_hash(key.name);
  }
};
