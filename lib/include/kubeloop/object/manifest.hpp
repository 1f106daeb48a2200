// Files of objects, as `kubectl apply -f` takes them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <kubeloop/object/dynamic_object.hpp>
#include <string_view>
#include <vector>

namespace kubeloop {

/// The largest file that `read_manifest` reads: 256 MiB.
inline constexpr std::size_t max_manifest_bytes = std::size_t{256} << 20U;

/// Every object of YAML or JSON text, in order. Empty documents are skipped, and a `List`, a list
/// such as `PodList` or a bare array gives its items. Throws DecodeError, with the line, for
/// anything but objects with an apiVersion and a kind, and for a repeated key, which loses a value.
std::vector<DynamicObject> parse_manifest(std::string_view text);

/// The same for a file or a pipe of at most `max_manifest_bytes`. Errors name it.
std::vector<DynamicObject> read_manifest(const std::filesystem::path& path);

}  // namespace kubeloop
