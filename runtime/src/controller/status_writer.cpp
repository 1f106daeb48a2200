#include "controller/status_writer.hpp"

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/patch.hpp>

#include "controller/condition_list.hpp"
#include "controller/status_members.hpp"
#include "controller/status_merge.hpp"
#include "object/carry_changes.hpp"
#include "object/json_encoder.hpp"
#include "object/lookup.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

constexpr int most_status_attempts = 8;

ObjectMeta identity_in(const ObjectMeta& metadata) {
  return {.name = metadata.name,
          .namespace_ = metadata.namespace_,
          .uid = metadata.uid,
          .resource_version = metadata.resource_version,
          .generation = metadata.generation,
          .finalizers = metadata.finalizers};
}

/// Kubernetes' own Condition demands a message, but may stand in for a guest's that does not.
bool type_demands_messages(const Field* status, bool guest) {
  const Field* list = status == nullptr ? nullptr : status->type->unwrapped().find("conditions");
  if (list == nullptr || list->type->unwrapped().element == nullptr) return false;
  const TypeTable& item = list->type->unwrapped().element->unwrapped();
  const Field* message = item.find("message");
  return message != nullptr && message->mandatory && !(guest && item.built_in);
}

bool is_about_a_message(const ApiError& error) {
  return error.is_invalid() && error.status().details &&
         std::ranges::any_of(error.status().details->causes, [](const StatusCause& cause) {
           return cause.field.starts_with("status.conditions") && cause.field.ends_with(".message");
         });
}

}  // namespace

StatusWriter::StatusWriter(ResourceAccess access, const void* object, Stored stored, bool guest,
                           std::optional<bool>& demands_messages)
    : access_(std::move(access)),
      first_metadata_(identity_in(metadata_of(access_.table(), object))),
      first_stored_(std::move(stored)),
      field_(access_.table().find("status")),
      writes_empty_messages_(demands_messages.value_or(type_demands_messages(field_, guest))),
      demands_messages_(demands_messages) {
  if (field_ == nullptr && access_.table().shape != Shape::dynamic) {
    throw InvalidArgument(access_.resource().kind + " has no status that could be written");
  }
  holder_ = holder_of_status(access_.table(), status_of(access_.table(), object));
  draft_ = field_ != nullptr ? field_->in(holder_.get())
                             : &as<DynamicObject>(holder_.get()).content["status"];
  base_ = draft_json();
  first_conditions_ = lookup::items(base_, "conditions");
}

JsonArray StatusWriter::draft_conditions() const {
  if (field_ == nullptr) return lookup::items(as<Json>(draft_), "conditions");
  const Field* member = field_->type->find("conditions");
  // The rest of the status may be large.
  if (member != nullptr) return lookup::items(encode_json_field(*member, draft_));
  return lookup::items(draft_json(), "conditions");
}

ObjectMeta StatusWriter::latest_metadata() const {
  return stored_ ? stored_->metadata : first_metadata_;
}

void StatusWriter::set_in_draft(std::string_view key, Json value) {
  if (field_ == nullptr) {
    lookup::make(as<Json>(draft_))[key] = std::move(value);
    return;
  }
  const TypeTable& type = *field_->type;
  const Field* member = type.unwrapped().find(key);
  if (member == nullptr) return;
  void* status = type.shape == Shape::optional ? type.container->insert(draft_, {}) : draft_;
  decode_json(*member->type, value, member->in(status));
}

void StatusWriter::set_condition(Condition condition, Time now) {
  condition.observed_generation = first_metadata_.generation;
  JsonArray conditions = draft_conditions();
  const bool changed = set_condition_in(conditions, condition, now);
  conditions_set_.insert(std::move(condition.type));
  if (changed) set_in_draft("conditions", std::move(conditions));
}

std::optional<Condition> StatusWriter::find_condition(std::string_view type) const {
  return condition_in(draft_conditions(), type);
}

bool StatusWriter::has_set_condition(std::string_view type) const {
  if (conditions_set_.contains(type)) return true;
  const std::optional<Condition> current = find_condition(type);
  return current && current != condition_in(first_conditions_, type);
}

void StatusWriter::observe_generation() {
  // Only a struct says that the schema has the field; a server would prune it, again and again.
  if (field_ != nullptr || lookup::has(base_, "observedGeneration")) {
    set_in_draft("observedGeneration", first_metadata_.generation);
  }
}

Json StatusWriter::changed_status(const Json& stored, const void* theirs,
                                  const Json& merged) const {
  const TypeTable& table = access_.table();
  const std::shared_ptr<void> result = holder_of_status(table, merged);
  Json whole;
  whole.emplace_object().emplace("status", stored);
  whole = carry_changes(table, std::move(whole), theirs, result.get());
  Json wanted = std::move(lookup::make(whole, "status"));
  if (field_ != nullptr) fit_members(*field_->type, merged, stored, wanted);
  if (Json* conditions = lookup::find(wanted, "conditions"); conditions != nullptr) {
    for (const std::string& type : conditions_set_) {
      spell_message(*conditions, lookup::items(stored, "conditions"), type, writes_empty_messages_);
    }
  }
  return wanted;
}

StatusWriter::Write StatusWriter::write_for(const Json& ours) const {
  const StoredStatus& stored = stored_.value();
  // Merged as the struct sees them, and only then carried over to what it does not see.
  std::shared_ptr<void> theirs = holder_of_status(access_.table(), stored.status);
  Json merged = merge_changes(stored_base_ ? *stored_base_ : base_, ours,
                              status_of(access_.table(), theirs.get()));
  const Json wanted = changed_status(stored.status, theirs.get(), merged);
  theirs.reset();
  if (wanted == stored.status) return {std::nullopt, std::move(merged)};
  JsonObject patch;
  patch["metadata"].emplace_object()["resourceVersion"] = stored.metadata.resource_version;
  patch["status"] = make_merge_patch(stored.status, wanted);
  return {access_.patch(key_of(first_metadata_), Patch::merge(patch), "status", {}),
          std::move(merged)};
}

void StatusWriter::note_what_was_stored() {
  const std::optional<Json> sent = std::exchange(sent_, std::nullopt);
  if (!sent) return;
  const TypeTable& table = access_.table();
  const Json reply = status_of(table, holder_of_status(table, stored_.value().status).get());
  if (reply == *sent) return;
  stored_base_ = merge_changes(*sent, reply, stored_base_ ? *stored_base_ : base_);
}

Task<bool> StatusWriter::refresh() {
  const std::string version = (stored_ ? stored_->metadata : first_metadata_).resource_version;
  std::optional<StoredStatus> live = co_await find_stored_status(access_, key_of(first_metadata_));
  if (!live || live->metadata.uid != first_metadata_.uid) co_return false;
  overtaken_ = overtaken_ || live->metadata.resource_version != version;
  stored_ = std::move(live);
  co_return true;
}

Task<bool> StatusWriter::try_write(const Json& ours) {
  Write write = write_for(ours);
  if (!write.request) co_return true;
  bool not_found = false;
  try {
    stored_ = co_await receive_stored_status(access_, std::move(*write.request));
    sent_ = std::move(write.merged);
    if (!overtaken_) own_versions_.push_back(stored_->metadata.resource_version);
    if (has_tried_other_messages_) demands_messages_ = writes_empty_messages_;
    co_return true;
  } catch (const ApiError& error) {
    // Some schemas demand a condition's message, and others refuse an empty one.
    if (is_about_a_message(error) && !std::exchange(has_tried_other_messages_, true)) {
      writes_empty_messages_ = !writes_empty_messages_;
      co_return false;
    }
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
  if (ours == base_ && (field_ == nullptr || !has_required_members(*field_->type))) co_return;
  if (!stored_) stored_ = first_stored_();
  if (!stored_ && !co_await refresh()) co_return;
  note_what_was_stored();
  std::optional<Json> as_stored;
  if (stored_base_) as_stored = merge_changes(base_, ours, *stored_base_, UnnamedItems::take_ours);
  const Json& wanted = as_stored ? *as_stored : ours;
  for (int attempt = 0; attempt < most_status_attempts; ++attempt) {
    if (co_await try_write(wanted)) {
      base_ = std::move(ours);
      stored_base_ = std::move(as_stored);
      co_return;
    }
  }
  throw Error("cannot write the status of " + access_.resource().kind +
              ": another writer changed the object before each of " +
              std::to_string(most_status_attempts) + " attempts");
}

}  // namespace kubeloop::detail
