// Kubernetes' protobuf below the level of whole objects.
#pragma once

#include <kubeloop/object/detail/type_table.hpp>
#include <kubeloop/object/field_path.hpp>
#include <string>

#include "object/decoded_size.hpp"

namespace kubeloop::detail {

inline constexpr std::string_view protobuf_magic{"k8s\0", 4};
inline constexpr std::string_view protobuf_media_type = "application/vnd.kubernetes.protobuf";

/// What wraps a whole object or list. A list's `raw` is {1 ListMeta, 2 repeated item}.
struct Envelope {
  std::string_view api_version{};
  std::string_view kind{};
  std::string_view raw{};
};

/// Views into `bytes`. Throws DecodeError.
Envelope open_envelope(std::string_view bytes);
std::string seal_envelope(const Envelope& envelope);

/// A struct with no envelope, to and from the bytes of its message. Decoding gives the bytes of
/// memory that the struct takes.
std::size_t decode_message(const TypeTable& table, std::string_view bytes, void* value);
std::string encode_message(const TypeTable& table, const void* value);

/// Past this many, all is decoded.
inline constexpr std::size_t most_wanted_parts = 64;
/// No field takes more memory than this when it is decoded, besides its text. So a message with few
/// enough cannot be past `max_decoded_bytes`.
inline constexpr std::size_t most_bytes_of_a_field = 4096;
/// Refuses just what `decode_message` does, but is sure to fill in only the wanted fields.
void decode_message_parts(const TypeTable& table, std::string_view bytes,
                          std::span<const FieldChain> wanted, void* value);

/// The bytes of the length-delimited field `number`; empty if there is none. Throws DecodeError.
std::string_view find_protobuf_field(std::string_view message, std::uint32_t number);
void append_protobuf_field(std::string& message, std::uint32_t number, std::string_view bytes);

}  // namespace kubeloop::detail
