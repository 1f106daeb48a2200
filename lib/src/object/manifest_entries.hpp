#pragma once

#include <kubeloop/object/detail/type_table.hpp>
#include <kubeloop/object/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::detail {

/// An object of a manifest, or the head of a list, before it is decoded.
struct ManifestEntry {
  std::string api_version{};
  std::string kind{};
  /// An object has its apiVersion and kind here too. Of a list this is only the metadata.
  Json value{};
  /// "the document at line 3", perhaps followed by ", items[2]".
  std::string place{};

  /// Throws DecodeError, with the place.
  void decode(const TypeTable& table, void* object) const;
};

struct ManifestEntries {
  std::vector<ManifestEntry> objects{};
  /// Set if the whole text is one list.
  std::optional<ManifestEntry> list{};
};

/// Reads by the rules of parse_manifest.
ManifestEntries split_manifest(std::string_view text);

}  // namespace kubeloop::detail
