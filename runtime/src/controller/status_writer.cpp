#include "controller/status_writer.hpp"

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/conditions.hpp>
#include <kubeloop/object/patch.hpp>

#include "controller/status_merge.hpp"
#include "object/json_encoder.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

constexpr int most_status_attempts = 8;

std::vector<Condition> conditions_in(const Json& status) {
  const Json* list = status.is_object() ? status.get_object().if_contains("conditions") : nullptr;
  return list == nullptr ? std::vector<Condition>() : from_json<std::vector<Condition>>(*list);
}

/// A struct reads the same whether the server holds zeros or nothing. The managers tell which.
bool was_status_never_written(const ObjectMeta& metadata) {
  return !metadata.managed_fields.empty() &&
         std::ranges::none_of(metadata.managed_fields, [](const ManagedFieldsEntry& entry) {
           return entry.subresource == "status";
         });
}

}  // namespace

StatusWriter::StatusWriter(ResourceAccess access, std::shared_ptr<const void> object, bool trimmed)
    : access_(std::move(access)),
      latest_(std::move(object)),
      trimmed_(trimmed),
      generation_(metadata_of(access_.table(), latest_.get()).generation),
      field_(access_.table().find("status")),
      holder_(access_.table().make()) {
  if (access_.table().shape == Shape::dynamic) {
    draft_ = &as<DynamicObject>(holder_.get()).content["status"];
    as<Json>(draft_) = status_of(latest_.get());
  } else if (field_ != nullptr) {
    draft_ = field_->in(holder_.get());
    decode_json(*field_->type, status_of(latest_.get()), draft_);
  } else {
    throw InvalidArgument(access_.resource().kind + " has no status that could be written");
  }
  base_ = draft_json();
}

Json StatusWriter::status_of(const void* object) const {
  Json status;
  if (field_ != nullptr) {
    status = encode_json_field(*field_, object);
  } else if (const Json* held = as<DynamicObject>(object).find({"status"})) {
    status = *held;
  }
  if (status.is_null()) status.emplace_object();
  return status;
}

void StatusWriter::set_in_draft(std::string_view key, Json value) {
  if (field_ == nullptr) {
    as<DynamicObject>(holder_.get()).set({"status", key}, std::move(value));
    return;
  }
  const TypeTable& type = *field_->type;
  const Field* member = type.unwrapped().find(key);
  if (member == nullptr) return;
  void* status = type.shape == Shape::optional ? type.container->insert(draft_, {}) : draft_;
  decode_json(*member->type, value, member->in(status));
}

void StatusWriter::set_condition(Condition condition, Time now) {
  condition.observed_generation = generation_;
  conditions_set_.push_back(condition.type);
  std::vector<Condition> conditions = conditions_in(draft_json());
  if (kubeloop::set_condition(conditions, std::move(condition), now)) {
    set_in_draft("conditions", to_json(conditions));
  }
}

bool StatusWriter::has_set_condition(std::string_view type) const {
  if (std::ranges::find(conditions_set_, type) != conditions_set_.end()) return true;
  const std::vector<Condition> before = conditions_in(base_);
  const std::vector<Condition> now = conditions_in(draft_json());
  const Condition* old = find_condition(before, type);
  const Condition* current = find_condition(now, type);
  return current != nullptr && (old == nullptr || *old != *current);
}

void StatusWriter::observe_generation() {
  // Only a struct says that the schema has the field; a server would prune it, again and again.
  if (field_ != nullptr || base_.as_object().contains("observedGeneration")) {
    set_in_draft("observedGeneration", generation_);
  }
}

Task<bool> StatusWriter::refresh() {
  const ObjectMeta& known = metadata_of(access_.table(), latest_.get());
  auto live = co_await access_.find(key_of(known), {});
  if (live == nullptr || metadata_of(access_.table(), live.get()).uid != known.uid) co_return false;
  overtaken_ = overtaken_ ||
               metadata_of(access_.table(), live.get()).resource_version != known.resource_version;
  latest_ = std::move(live);
  trimmed_ = false;
  co_return true;
}

Task<bool> StatusWriter::try_write(const Json& ours) {
  const TypeTable& table = access_.table();
  const ObjectMeta& known = metadata_of(table, latest_.get());
  const Json theirs = status_of(latest_.get());
  const bool first = field_ != nullptr && !table.built_in && was_status_never_written(known);
  const Json stored = first ? Json(JsonObject()) : theirs;
  const Json merged = merge_changes(base_, ours, theirs);
  if (merged == stored) co_return true;

  JsonObject patch;
  patch["metadata"].emplace_object()["resourceVersion"] = known.resource_version;
  patch["status"] = make_merge_patch(stored, merged);
  const std::shared_ptr<void> written = table.make();
  bool not_found = false;
  try {
    co_await access_.receive(access_.patch(key_of(known), Patch::merge(patch), "status", {}), table,
                             written.get());
    if (!overtaken_) own_versions_.push_back(metadata_of(table, written.get()).resource_version);
    latest_ = written;
    co_return true;
  } catch (const ApiError& error) {
    if (!error.is_conflict() && !error.is_not_found()) throw;
    not_found = error.is_not_found();
  }

  if (!co_await refresh()) co_return true;
  if (not_found) {
    throw Error("cannot write the status of " + access_.resource().kind +
                ": its CustomResourceDefinition has no status subresource. Apply the CRD again.");
  }
  co_return false;
}

Task<> StatusWriter::flush() {
  Json ours = draft_json();
  if (trimmed_ && ours == base_) co_return;
  if (trimmed_ && !co_await refresh()) co_return;
  for (int attempt = 0; attempt < most_status_attempts; ++attempt) {
    if (co_await try_write(ours)) {
      base_ = std::move(ours);
      co_return;
    }
  }
  throw Error("cannot write the status of " + access_.resource().kind +
              ": another writer changed the object before each of " +
              std::to_string(most_status_attempts) + " attempts");
}

}  // namespace kubeloop::detail
