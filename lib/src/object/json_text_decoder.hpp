// JSON text straight into structs. The outcome, errors included, is always that of parse_json
// followed by decode_json, but no document is built for input that is in order.
#pragma once

#include <kubeloop/object/detail/table_of.hpp>
#include <optional>
#include <string_view>

namespace kubeloop::detail {

/// Decodes into a default value, and gives the bytes that it takes. Throws DecodeError.
std::size_t decode_json_text(const TypeTable& table, std::string_view text, void* value);

/// The first attempt of decode_json_text. Empty, with the value half written, if the input has an
/// error or a repeated key, or fills a struct of more than 256 fields. Throws TooLargeToDecode.
std::optional<std::size_t> decode_json_text_directly(const TypeTable& table, std::string_view text,
                                                     void* value);

template <class T>
T from_json_text(std::string_view text) {
  T value{};
  decode_json_text(*table_of<T>(), text, &value);
  return value;
}

/// Whether the text is an object whose "kind" is `kind`. Throws DecodeError unless it is JSON.
bool json_text_has_kind(std::string_view text, std::string_view kind);

}  // namespace kubeloop::detail
