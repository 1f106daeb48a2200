#include "object/decoded_size.hpp"

#include <algorithm>
#include <bit>

#include "base/size_text.hpp"
#include "object/kept_fields.hpp"

namespace kubeloop::detail {
namespace {

/// A map's links and key.
constexpr std::size_t map_node_bytes = 32 + sizeof(std::string);
/// A member of a document, with its key.
constexpr std::size_t json_member_bytes = 80;

/// About its sizeof, which a table has only for the elements of a container.
std::size_t inline_bytes(const TypeTable& table) {
  if (table.unknown_offset >= 0) return static_cast<std::size_t>(table.unknown_offset) + 8;
  if (table.fields.empty()) return sizeof(std::string);
  return table.fields.back().offset + inline_bytes(*table.fields.back().type);
}

/// How many members an encoder writes for a user's struct, though the input had none.
std::size_t members_always_written(const TypeTable& table) {
  std::size_t count = 0;
  for (const Field& field : table.fields) {
    if (field.presence != Presence::always || field.type->shape == Shape::optional) continue;
    count += 1 + (field.type->built_in ? 0 : members_always_written(*field.type));
  }
  return count;
}

}  // namespace

bool has_size_limit(const TypeTable& root) {
  if (root.kind == nullptr) return root.shape == Shape::dynamic;
  return root.kind->metadata_offset >= 0 && root.kind->group != "apiextensions.k8s.io";
}

DecodedSize::DecodedSize(const TypeTable& root)
    : name_(root.name), bytes_(block(inline_bytes(root))) {
  if (has_size_limit(root)) limit_ = room_ = max_decoded_bytes;
}

void DecodedSize::add_json(const Json& whole) {
  add_json_place();
  if (const auto* text = whole.if_string()) {
    add_json_text(text->size());
  } else if (const JsonArray* items = whole.if_array()) {
    add_json_container(items->size());
    for (const Json& item : *items) add_json(item);
  } else if (const JsonObject* members = whole.if_object()) {
    add_json_container(members->size());
    for (const auto& member : *members) {
      add_json_key(member.key().size());
      add_json(member.value());
    }
  }
}

void* DecodedSize::insert(const TypeTable& container, void* value, std::string_view key) {
  const TypeTable& element = *container.element;
  const std::size_t each = container.container->element_bytes();
  if (container.shape == Shape::list) {
    // A full vector doubles.
    const std::size_t count = container.container->size(value);
    if (count == 0) add(block(each));
    if (std::has_single_bit(count)) add(count * each);
  } else if (container.shape == Shape::map) {
    add(block(map_node_bytes + each));
    add_text(key.size());
  } else if (each != 0) {
    add(block(each));
  }
  if (!element.built_in && !element.fields.empty()) set_room_aside(element);
  return container.container->insert(value, key);
}

/// Objects are compared and written as documents, where a struct of flags is 80 times its size.
void DecodedSize::set_room_aside(const TypeTable& element) {
  room_ -= std::min(room_, json_member_bytes * members_always_written(element));
  add(0);
}

KeptFields& DecodedSize::kept_fields(const TypeTable& table, void* value) {
  if (KeptFields::find(table, value) == nullptr) add(block(sizeof(KeptFields)));
  return KeptFields::ensure(table, value);
}

void DecodedSize::refuse() const {
  throw TooLargeToDecode("cannot decode " + std::string(name_.substr(name_.rfind('.') + 1)) +
                         ": it would take more than " + describe_size(limit_) +
                         " of memory, which is the limit");
}

}  // namespace kubeloop::detail
