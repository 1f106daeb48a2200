// Objects to and from JSON, YAML and protobuf.
//
// These serve any built-in type, any struct with KUBELOOP_FIELDS, and DynamicObject. Decoding
// throws DecodeError, which names the field. It quotes no value. A kind's apiVersion and kind are
// written; when read they may be missing, but must not name another kind.
#pragma once

#include <kubeloop/object/resource.hpp>
#include <kubeloop/object/yaml.hpp>

namespace kubeloop {

namespace detail {
Json encode_json(const TypeTable& table, const void* value);
/// Both decode into a default value.
void decode_json(const TypeTable& table, const Json& json, void* value);
void decode_protobuf(const TypeTable& table, std::string_view bytes, void* value);
std::string encode_protobuf(const TypeTable& table, const void* value);
}  // namespace detail

/// The JSON form of an object, or of any part of one, with Kubernetes' field names.
template <class T>
Json to_json(const T& value) {
  return detail::encode_json(*detail::table_of<T>(), &value);
}

/// Reads that form. A field that the JSON lacks keeps its initial value. Throws DecodeError.
template <class T>
T from_json(const Json& json) {
  T value{};
  detail::decode_json(*detail::table_of<T>(), json, &value);
  return value;
}

/// What `to_json` gives, as one YAML document in kubectl's style.
template <class T>
std::string to_yaml(const T& value) {
  return write_yaml(to_json(value));
}

/// Reads one YAML document. Throws DecodeError if it does not fit T, or if there are several.
template <class T>
T from_yaml(std::string_view text) {
  return from_json<T>(parse_yaml(text));
}

/// The bytes that an API server would send, envelope included. Only built-in kinds have them: any
/// other type throws InvalidArgument.
template <detail::Generated T>
std::string to_protobuf(const T& object) {
  return detail::encode_protobuf(T::kubeloop_table, &object);
}

/// Reads what `to_protobuf` or an API server wrote. Throws DecodeError.
template <detail::Generated T>
T from_protobuf(std::string_view bytes) {
  T object{};
  detail::decode_protobuf(T::kubeloop_table, bytes, &object);
  return object;
}

/// The same object as a DynamicObject, with its apiVersion and kind.
template <Resource T>
DynamicObject to_dynamic(const T& object) {
  return from_json<DynamicObject>(to_json(object));
}

/// The other way. Throws DecodeError if the object is of another kind or version.
template <Resource T>
T from_dynamic(const DynamicObject& object) {
  return from_json<T>(to_json(object));
}

}  // namespace kubeloop
