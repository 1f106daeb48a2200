// What the decoder of JSON text borrows from the decoder of documents.
#pragma once

#include <kubeloop/object/detail/type_table.hpp>
#include <kubeloop/object/json.hpp>

#include "object/decoded_size.hpp"

namespace kubeloop::detail {

/// decode_json. Gives the bytes that the value takes.
std::size_t decode_json_document(const TypeTable& table, const Json& json, void* value);

/// Decodes a value that lies inside an object, which may be a verbatim one.
void decode_json_part(const TypeTable& table, const Json& json, void* value, bool verbatim,
                      DecodedSize& size);

/// Whether a decoded field of a verbatim struct could need a KeptFields::Spelling.
bool may_need_spelling(const Field& field, const void* object, bool present);

/// Keeps how the input had the field, unless the member alone gives that back. `read` is null if
/// the input lacked the field.
void keep_spelling(const TypeTable& table, const Field& field, const Json* read, void* object,
                   DecodedSize& size);

}  // namespace kubeloop::detail
