// The part of ResourceAccess that updates objects, without losing what a struct does not hold.
#include <algorithm>
#include <kubeloop/client/detail/resource_access.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/patch.hpp>

#include "base/quote.hpp"
#include "object/carry_changes.hpp"
#include "object/lookup.hpp"
#include "object/table_walk.hpp"
#include "object/trimming.hpp"

namespace kubeloop::detail {
namespace {

/// Whether the patch, which is JSON, replaces a list whose items keep fields that only protobuf
/// has.
bool replaces_protobuf_fields(const TypeTable& table, const void* object, const Json& patch) {
  if (!table.built_in || &table == &PartialObjectMetadata::kubeloop_table) return false;
  return std::ranges::any_of(
      find_unknown_fields(table, object).protobuf, [&](const std::string& path) {
        const std::size_t list_end = path.find('[');
        return list_end != std::string::npos &&
               lookup::find_dotted(patch, path.substr(0, list_end)) != nullptr;
      });
}

/// The type of a struct's member or of a map's values, or null.
const TypeTable* type_under_key(const TypeTable& table, std::string_view key) {
  if (table.shape == Shape::map) return table.element;
  if (const Field* field = table.find(key)) return field->type;
  return key == "metadata" ? &ObjectMeta::kubeloop_table : nullptr;
}

/// An emptied map is left out of JSON, so a patch would remove it whole, with the keys that a
/// trimmed object never had.
void remove_maps_by_key(const TypeTable& table, const Json& before, Json& patch) {
  if (!before.is_object() || !patch.is_object()) return;
  for (auto& entry : patch.get_object()) {
    const Json* old = before.get_object().if_contains(entry.key());
    const TypeTable* type = type_under_key(table, entry.key());
    if (old == nullptr || type == nullptr) continue;
    const bool was_emptied = entry.value().is_null() && table.shape != Shape::map;
    if (was_emptied && old->is_object() &&
        (type->shape == Shape::map || type->shape == Shape::message)) {
      entry.value() = make_merge_patch(*old, JsonObject());
    }
    remove_maps_by_key(type->unwrapped(), *old, entry.value());
  }
}

bool holds_structs(const TypeTable& table) {
  if (table.element != nullptr) return holds_structs(*table.element);
  return table.shape == Shape::message && table.enumeration == nullptr;
}

/// Whether the patch rewrites the items of a list of structs in a hand-written type.
bool rewrites_struct_items(const TypeTable& table, const Json& before, const Json& patch) {
  if (table.shape == Shape::list) {
    return holds_structs(table) && !lookup::items(before).empty() && !lookup::items(patch).empty();
  }
  if (table.shape != Shape::map && !is_hand_written(table)) return false;
  return std::ranges::any_of(lookup::members(patch), [&](const auto& entry) {
    const TypeTable* type = type_under_key(table, entry.key());
    return type != nullptr &&
           rewrites_struct_items(type->unwrapped(), lookup::at(before, entry.key()), entry.value());
  });
}

bool replaces_any_list(const Json& before, const Json& patch) {
  return patch.is_array() || before.is_array() ||
         std::ranges::any_of(lookup::members(patch), [&](const auto& entry) {
           return replaces_any_list(lookup::at(before, entry.key()), entry.value());
         });
}

std::string_view version_in(const Json& object) {
  return lookup::text(object, "metadata", "resourceVersion");
}

/// `stored`, changed so that it reads as `wanted`. Empty if it cannot be decoded and is at another
/// version than `version`: the write is a conflict, whatever it holds.
std::optional<Json> made_to_read_as(const TypeTable& table, const Json& stored, const void* wanted,
                                    const Trimming* trimming, std::string_view version) {
  const std::shared_ptr<void> seen = table.make();
  try {
    decode_json(table, stored, seen.get());
  } catch (const DecodeError&) {
    if (!version.empty() && version != "0" && version != version_in(stored)) return std::nullopt;
    throw;
  }
  if (trimming != nullptr) trimming->transform(seen.get());
  return carry_changes(table, stored, seen.get(), wanted);
}

Task<> send_update(ResourceAccess access, Update update, const TypeTable& table, void* result) {
  if (update.read) {
    std::optional<RestResponse> stored;
    try {
      stored = co_await access.client().send(std::move(*update.read));
    } catch (const ApiError& error) {
      // There is nothing to keep. The write tells whether that is an error.
      if (!error.is_not_found() && error.code() != 405) throw;
    }
    try {
      if (stored) update.complete(parse_json(stored->body), update.write);
    } catch (const DecodeError& error) {
      throw DecodeError("cannot " + update.write.describe() + ": " + error.what());
    }
  }
  co_await access.receive(std::move(update.write), table, result);
}

}  // namespace

Update ResourceAccess::replace(const ObjectKey& key, std::string_view subresource,
                               const TypeTable& body_table, const void* body, Copier copy,
                               const WriteOptions& options) const {
  Update update{.write = submit(HttpMethod::put, key, subresource, body_table, body, options)};
  std::shared_ptr<const Trimming> trimming =
      &body_table == table_ ? trimming_of(body_table, body) : nullptr;
  if (!trimming && (!is_hand_written(body_table) || body_table.find("metadata") == nullptr ||
                    subresource == "proxy")) {
    return update;
  }
  const bool is_the_object = &body_table == table_ || subresource == "status" ||
                             resource_of(body_table).kind == resource_->kind;
  update.read = RestRequest(HttpMethod::get, *resource_, resolve(key),
                            is_the_object ? std::string_view() : subresource)
                    .options(options.call);
  update.complete = [table = &body_table, wanted = copy(body), trimming = std::move(trimming)](
                        const Json& stored, RestRequest& write) {
    const std::string version(version_in(encode_json(*table, wanted.get())));
    const std::optional<Json> whole =
        made_to_read_as(*table, stored, wanted.get(), trimming.get(), version);
    if (whole) write.body(*whole);
  };
  return update;
}

Update ResourceAccess::update(const void* object, Copier copy, Part part,
                              const WriteOptions& options) const {
  return replace(key_of(metadata_of(*table_, object)), subresource_of(part), *table_, object, copy,
                 options);
}

Update ResourceAccess::update(const void* before, const void* after, Copier copy, Part part,
                              const WriteOptions& options) const {
  const ObjectMeta& read = metadata_of(*table_, before);
  const ObjectMeta& wanted = metadata_of(*table_, after);
  if (read.resource_version.empty() || key_of(read) != key_of(wanted) ||
      read.resource_version != wanted.resource_version) {
    throw InvalidArgument("cannot update " + printable(resource_->kind) + ' ' +
                          quote(key_of(wanted).to_string()) +
                          ": `before` must come from the server, and `after` be a changed copy");
  }
  const auto guarded = [version = read.resource_version](Json difference) {
    lookup::make(difference, "metadata")["resourceVersion"] = version;
    return Patch::merge(difference);
  };
  const Json old = encode_json(*table_, before);
  Json difference =
      make_merge_patch(old, is_hand_written(*table_) ? carry_changes(*table_, old, before, after)
                                                     : encode_json(*table_, after));
  remove_maps_by_key(*table_, old, difference);
  const bool needs_stored = trimming_of(*table_, before)
                                ? replaces_any_list(old, difference)
                                : rewrites_struct_items(*table_, old, difference);
  if (!needs_stored && replaces_protobuf_fields(*table_, after, difference)) {
    return update(after, copy, part, options);
  }
  Update planned{
      .write = patch(key_of(read), guarded(std::move(difference)), subresource_of(part), options)
                   .verb("update")};
  if (!needs_stored) return planned;
  planned.read =
      RestRequest(HttpMethod::get, *resource_, resolve(key_of(read))).options(options.call);
  planned.complete = [table = table_, was = copy(before), is = copy(after), guarded](
                         const Json& stored, RestRequest& write) {
    const Patch whole =
        guarded(make_merge_patch(stored, carry_changes(*table, stored, was.get(), is.get())));
    write.body(whole.body(), whole.content_type());
  };
  return planned;
}

Task<> ResourceAccess::receive(Update update, const TypeTable& result_table, void* result) const {
  return send_update(*this, std::move(update), result_table, result);
}

}  // namespace kubeloop::detail
