// Whether an object has become what its spec asks for.
#pragma once

#include <cstdint>
#include <kubeloop/object/resource.hpp>
#include <string>

namespace kubeloop {

/// What `readiness` found. It is true only if the object is ready.
struct [[nodiscard]] Readiness {
  /// How far an object is.
  enum class State : std::uint8_t {
    /// It is not ready yet, and may still get there.
    waiting,
    ready,
    /// Its controller has given up, or says that it is stuck.
    failed,
  };

  /// `bool` and `failed` are short ways to test this.
  State state{};
  /// A word in CamelCase, fit for a condition.
  std::string reason{};
  /// It names the object, and says what is missing.
  std::string message{};

  /// True only if the object is ready.
  explicit operator bool() const { return state == State::ready; }
  /// Whether it is stuck, and not merely on its way.
  [[nodiscard]] bool failed() const { return state == State::failed; }
  bool operator==(const Readiness&) const = default;
};

namespace detail {
/// `object` may be null.
kubeloop::Readiness readiness_of(const TypeTable& table, const void* object);
}  // namespace detail

/// Judges an object that a server gave, by its status. For a Deployment, a StatefulSet and a
/// DaemonSet it agrees with `kubectl rollout status`. A custom kind needs the condition Ready or
/// Available. Nothing is ready while it is being deleted, or while its status tells of an earlier
/// generation.
template <WholeObject T>
Readiness readiness(const T& object) {
  return detail::readiness_of(*detail::table_of<T>(), &object);
}

/// The same for what `find` gives. An object that does not exist is waited for.
template <WholeObject T>
Readiness readiness(const Ref<T>& object) {
  return detail::readiness_of(*detail::table_of<T>(), object.get());
}

}  // namespace kubeloop
