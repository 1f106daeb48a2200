// What the writing of a status needs of an object. The spec, which may be large, is never decoded.
#pragma once

#include <kubeloop/client/detail/resource_access.hpp>
#include <kubeloop/object/fields.hpp>

namespace kubeloop::detail {

struct StoredStatus {
  ObjectMeta metadata{};
  /// As the server holds it, with the fields that a struct has no member for. Always an object.
  Json status{};
};
KUBELOOP_FIELDS(StoredStatus, metadata, status)

/// The status of a typed or dynamic object, or `{}`.
Json status_of(const TypeTable& table, const void* object);

/// Throws DecodeError.
StoredStatus stored_status_in(std::string_view object_text);
/// Sends the request, whose reply is the object.
Task<StoredStatus> receive_stored_status(ResourceAccess access, RestRequest request);
/// Empty if there is no such object.
Task<std::optional<StoredStatus>> find_stored_status(ResourceAccess access, ObjectKey key);

/// An object that is empty but for that status. Throws DecodeError, also for a status that is too
/// large for the copies that a merge makes.
std::shared_ptr<void> holder_of_status(const TypeTable& table, Json status);

}  // namespace kubeloop::detail
