#include "controller/ensured_fields.hpp"

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <map>

#include "controller/field_ownership.hpp"
#include "controller/stored_json.hpp"

namespace kubeloop::detail {

bool is_ensured(const ObjectMeta& child) {
  return std::ranges::count(child.managed_fields, std::string_view(ensuring_manager),
                            &ManagedFieldsEntry::manager) > 0;
}

std::optional<Patch> patch_to_ensure(const ObjectMeta& child, const FieldManagers& managers,
                                     Time now) {
  if (is_ensured(child)) return std::nullopt;
  std::map<std::string, FieldSet> by_version;
  for (const ManagedFieldsEntry& entry : child.managed_fields) {
    const bool is_own = entry.manager == managers.current || may_be_inherited(entry, managers);
    if (!is_own || !entry.subresource.empty() || !entry.fields_v1) continue;
    const FieldSet fields = FieldSet::parse(entry.fields_v1->parse());
    if (!fields.children().empty()) by_version[entry.api_version] |= fields;
  }
  if (by_version.empty()) return std::nullopt;
  std::vector<ManagedFieldsEntry> entries = child.managed_fields;
  for (const auto& [version, fields] : by_version) {
    entries.push_back({.manager = ensuring_manager,
                       .operation = "Update",
                       .api_version = version,
                       // Past ten such entries, a server merges the oldest.
                       .time = now,
                       .fields_type = "FieldsV1",
                       .fields_v1 = RawJson::from_value(fields.to_json())});
  }
  return guarded_metadata_patch(child.resource_version, "managedFields", to_json(entries));
}

}  // namespace kubeloop::detail
