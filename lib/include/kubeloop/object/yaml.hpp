#pragma once

#include <cstddef>
#include <kubeloop/object/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop {

/// One document of a YAML text, with the lines that an error message about it would name.
struct YamlDocument {
  /// Its content, with anchors and merges resolved.
  Json value{};
  /// Where the value starts, from 1.
  std::size_t line{};
  /// The lines where a key repeats. YAML that only repeats the same value is not listed.
  std::vector<std::size_t> repeated_key_lines{};
};

/// Every document that is not empty, typed as kubectl types it: by YAML 1.1, so a bare `yes` is
/// true and `0555` is 365, with keys and timestamps as strings. Anchors and `<<` merges are
/// resolved. Of a repeated key the last value counts. The text may be UTF-8 or UTF-16, and may be
/// one or more JSON values.
///
/// Throws DecodeError, which gives the line and column and none of the content. Nesting is limited
/// to `max_nesting`, and aliases may add 64 MiB, or 16 times the text's size if that is more.
std::vector<YamlDocument> parse_yaml_documents(std::string_view text);

/// The only document, or null if there is none. Throws DecodeError if there are several.
Json parse_yaml(std::string_view text);

/// One document in kubectl's style, with sorted keys and a final line end. Every string is written
/// so that it reads back as the same string. Bytes that are not UTF-8 become U+FFFD.
std::string write_yaml(const Json& value);

}  // namespace kubeloop
