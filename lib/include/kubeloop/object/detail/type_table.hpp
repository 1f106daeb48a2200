// Field tables: constant descriptions of types, which the codecs and schemas walk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <kubeloop/object/api_resource.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace kubeloop::detail {

struct SchemaNote;
struct TypeTable;

/// Which C++ type a table describes.
enum class Shape : std::uint8_t {
  boolean,
  int32,
  int64,
  real,
  string,
  quantity,
  int_or_string,
  time,
  micro_time,
  duration,
  raw_json,
  json,
  dynamic,
  /// A struct with `fields`; or, with `enumeration` instead, a C++ enum.
  message,
  /// A struct of which JSON holds one field alone, told by its JSON type.
  one_of,
  /// std::optional or Box.
  optional,
  list,
  map,
};

/// What JSON does with a field that holds its zero value.
enum class Presence : std::uint8_t {
  /// Leaves it out.
  omit_zero,
  /// Writes it, except in an apply of a built-in kind or of a generated struct.
  required,
  /// Writes it: a member of a user's own type.
  always,
};

/// How server-side apply merges a list or map. `usual` is atomic for lists, by key for the rest.
enum class Merge : std::uint8_t { usual, atomic, set, by_keys, granular };

struct Field {
  /// In JSON. Empty in a `wire` table for an inlined struct, whose members sit in this same object.
  std::string_view name{};
  const TypeTable* type = nullptr;
  std::uint32_t offset = 0;
  /// In protobuf.
  std::uint16_t number = 0;
  Presence presence = Presence::omit_zero;
  /// The schema demands the field.
  bool mandatory = false;
  /// Its strings are bytes, which JSON holds as base64.
  bool base64 = false;
  /// In protobuf the list is wrapped in a message, as its field 1.
  bool wrapped = false;
  /// Protobuf leaves its zero out, though Go would write it.
  bool sparse = false;
  /// 36 if the types of Kubernetes 1.36 added it to a built-in struct, and 0 if it was always
  /// there.
  std::uint8_t since = 0;
  Merge merge = Merge::usual;
  /// For Merge::by_keys, separated by commas.
  const char* merge_keys = nullptr;
  /// Strategic merge patch: "merge", "retainKeys", "merge,retainKeys" or "replace", and its key.
  const char* patch_strategy = nullptr;
  const char* patch_key = nullptr;
  /// The schema's default, as JSON.
  const char* default_json = nullptr;

  [[nodiscard]] void* in(void* object) const { return static_cast<char*>(object) + offset; }
  [[nodiscard]] const void* in(const void* object) const {
    return static_cast<const char*>(object) + offset;
  }
};

/// Reaches into an optional, a list or a map whose type is not known.
struct ContainerAccess {
  using Visit = void (*)(void* context, std::string_view key, const void* element);

  std::size_t (*size)(const void* container);
  /// In order. The key is empty unless it is a map.
  void (*for_each)(const void* container, Visit visit, void* context);
  /// Appends to a list; otherwise gives the element, which is made if it is missing.
  void* (*insert)(void* container, std::string_view key);
  void (*clear)(void* container);
  /// What an element takes on the heap by itself: nothing in a std::optional.
  std::size_t (*element_bytes)();
};

/// Reaches into a C++ enum whose type is not known.
struct EnumAccess {
  /// In JSON.
  std::span<const std::string_view> names;
  /// The index of the value's name, or `names.size()` if it has none.
  std::size_t (*get)(const void* value);
  void (*set)(void* value, std::size_t index);
};

/// What a type with an apiVersion and a kind has besides its fields.
struct KindTable {
  std::string_view group{};
  std::string_view version{};
  std::string_view kind{};
  /// Empty if no server stores the kind, as for Scale.
  std::string_view plural{};
  Scope scope = Scope::namespaced;
  /// Lists, separated by commas.
  std::string_view verbs{};
  std::string_view short_names{};
  std::string_view categories{};
  std::string_view subresources{};
  /// Where its ObjectMeta is, or -1.
  std::int32_t metadata_offset = -1;
  /// Marked as the version in which objects are stored.
  bool storage = false;
  /// The CRD that a type was generated from, as pieces of JSON.
  std::span<const std::string_view> definition{};
};

struct TypeTable {
  Shape shape{};
  /// Kubernetes' own: it has protobuf numbers.
  bool built_in = false;
  /// Server-side apply treats the struct as one value.
  bool atomic = false;
  /// It and all structs in it write back what they read, to the letter. See KeptFields::Spelling.
  bool verbatim = false;
  /// Where a struct keeps its UnknownFields, or -1.
  std::int32_t unknown_offset = -1;
  /// "apps.v1.Deployment", or a user's C++ name.
  std::string_view name{};
  /// As JSON sees them, in member order.
  std::span<const Field> fields{};
  /// As protobuf sees them, in number order.
  std::span<const Field> wire{};
  const TypeTable* element = nullptr;
  const ContainerAccess* container = nullptr;
  const KindTable* kind = nullptr;
  /// A default value. Set for kinds and for users' structs.
  std::shared_ptr<void> (*make)() = nullptr;
  const EnumAccess* enumeration = nullptr;
  /// Of a user's struct: the notes of each field, and then those of the resource.
  std::vector<std::vector<SchemaNote>> (*notes)() = nullptr;
  /// Where a struct has a JsonObject for all fields that it does not name, or -1.
  std::int32_t others_offset = -1;

  /// The field with that JSON name, or null.
  [[nodiscard]] const Field* find(std::string_view field_name) const;
  /// The type itself, or what it is an optional of.
  [[nodiscard]] const TypeTable& unwrapped() const {
    return shape == Shape::optional ? *element : *this;
  }

  /// Calls `visit(key, element)` for all that a container holds.
  template <class Visitor>
  void for_each(const void* value, Visitor visit) const {
    container->for_each(
        value,
        [](void* context, std::string_view key, const void* item) {
          (*static_cast<Visitor*>(context))(key, item);
        },
        &visit);
  }
};

}  // namespace kubeloop::detail
