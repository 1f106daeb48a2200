#pragma once

#include <cstddef>
#include <kubeloop/object/json.hpp>
#include <string>
#include <string_view>

#include "object/decoded_size.hpp"

namespace kubeloop::detail {

/// The value that starts at `offset`, where others may follow it. Moves `offset` past the value
/// and the white space after it.
Json parse_next_json(std::string_view text, std::size_t& offset, DecodedSize& size,
                     std::size_t max_depth = max_nesting);

/// parse_json, which adds the document to `size`.
Json parse_json_within(std::string_view text, DecodedSize& size);

/// Appends `text` as a JSON string.
void append_json_string(std::string& out, std::string_view text);

/// Appends the shortest digits that read back as `number`. Throws InvalidArgument unless finite.
void append_json_double(std::string& out, double number);

/// "line 3, column 7" for a byte offset into `text`.
std::string describe_position(std::string_view text, std::size_t offset);

}  // namespace kubeloop::detail
