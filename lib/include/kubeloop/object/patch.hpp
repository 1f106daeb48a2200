// Patches of JSON values. All of these take numbers by value, so 1 and 1.0 are the same.
#pragma once

#include <cstddef>
#include <kubeloop/object/json.hpp>

namespace kubeloop {

/// `target` after a JSON merge patch (RFC 7386): objects merge, null removes a key, and anything
/// else, a list too, replaces.
Json apply_merge_patch(Json target, const Json& patch);

/// The smallest merge patch from `before` to `after`, which for equal objects is `{}`. A merge
/// patch cannot set a key to null, so it removes such a key instead.
Json make_merge_patch(const Json& before, const Json& after);

/// The most operations in a JSON patch, here as on an API server.
inline constexpr std::size_t max_json_patch_operations = 10'000;

/// `target` after a JSON patch (RFC 6902). Throws DecodeError if the patch is malformed, and
/// InvalidArgument if it does not fit: a path is missing, a `test` fails, the result nests deeper
/// than `max_nesting`, or it writes over 64 MiB. Messages hold paths, never values.
Json apply_json_patch(Json target, const Json& patch);

/// A JSON patch from `before` to `after`, which for equal values is `[]`. If that takes too many
/// operations, it is one that replaces the whole.
Json make_json_patch(const Json& before, const Json& after);

}  // namespace kubeloop
