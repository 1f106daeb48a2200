// Waiting for one object, by list and watch.
//
// A wait survives broken watches, expired versions and a server that restarts. What waiting cannot
// mend, such as a missing permission to list and watch, is thrown at once. At `limit`, which may be
// `forever`, it throws a TimeoutError that says what was last seen.
#pragma once

#include <functional>
#include <kubeloop/client/resource_client.hpp>

namespace kubeloop {

namespace detail {
/// `test` is given only objects that exist.
Task<std::shared_ptr<const void>> wait_until(const ResourceAccess& access, std::string_view name,
                                             std::function<bool(const void*)> test, Duration limit);
Task<std::shared_ptr<const void>> wait_for_condition(const ResourceAccess& access,
                                                     std::string_view name, std::string type,
                                                     Duration limit);
Task<> wait_until_gone(const ResourceAccess& access, std::string_view name, std::string uid,
                       Duration limit);
}  // namespace detail

/// Waits until the object exists and passes `test`, and gives it in that state. A failure of `test`
/// ends the wait.
template <Object T>
Task<Ref<T>> wait_until(const ResourceClient<T>& objects, std::string_view name,
                        std::type_identity_t<std::function<bool(const T&)>> test, Duration limit) {
  if (!test) throw InvalidArgument("wait_until needs a test");
  return detail::typed<T>(detail::wait_until(
      objects.detail_access(), name,
      [typed = std::move(test)](const void* object) {
        return typed(*static_cast<const T*>(object));
      },
      limit));
}

/// Waits until `status.conditions` has this type with the status "True". A condition does not count
/// while its observedGeneration, or else that of the status, is behind the object's generation.
template <WholeObject T>
Task<Ref<T>> wait_for_condition(const ResourceClient<T>& objects, std::string_view name,
                                std::string type, Duration limit) {
  return detail::typed<T>(
      detail::wait_for_condition(objects.detail_access(), name, std::move(type), limit));
}

/// Waits until the object no longer exists. A new one under the same name is another object. `uid`
/// says which is meant, as `Removal::uid` does; without it, the first that is seen.
template <Object T>
Task<> wait_until_gone(const ResourceClient<T>& objects, std::string_view name, Duration limit,
                       std::string uid = {}) {
  return detail::wait_until_gone(objects.detail_access(), name, std::move(uid), limit);
}

}  // namespace kubeloop
