#include "controller/reconciled_object.hpp"

#include <fmt/core.h>

#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/finalizers.hpp>

#include "base/quote.hpp"
#include "client/decoded_object.hpp"
#include "controller/stored_json.hpp"
#include "object/carry_changes.hpp"
#include "object/trimming.hpp"

namespace kubeloop::detail {

Task<> ReconciledObject::load() {
  if (scope_.bindings().primary() == nullptr) co_return;
  co_await scope_.wait_to_read(primary(), key_);
  entry_ = primary().find(key_);
  try {
    if (entry_) object_ = entry_->detail_object();
  } catch (const NoRoomToDecode& passing) {
    // Unlike other errors of decoding, it is worth another try.
    throw Error(passing.what());
  }
}

const ObjectMeta& ReconciledObject::metadata(std::string_view use) const {
  if (!object_) throw InvalidArgument(fmt::format("cannot {}: the reconciled object is gone", use));
  return metadata_of(*primary().view().table, object_.get());
}

std::optional<StoredStatus> ReconciledObject::stored_status() const {
  if (written_) return stored_status_in(written_.text());
  const ViewSpec& view = primary().view();
  if (view.transform) return std::nullopt;
  if (is_hand_written(*view.table)) {
    const std::optional<std::string> text = entry_->detail_json_text();
    return text ? std::optional(stored_status_in(*text)) : std::nullopt;
  }
  if (view.table->built_in && !find_unknown_fields(*view.table, get()).protobuf.empty()) {
    return std::nullopt;
  }
  return StoredStatus{metadata("write the status"), status_of(*view.table, get())};
}

StatusWriter& ReconciledObject::status() {
  if (status_) return *status_;
  static_cast<void>(metadata("change the status"));
  if (!scope_.declaration().writes_status) {
    throw InvalidArgument(fmt::format(
        "cannot change the status of a {}: {} does not declare that. Add setup.writes_status().",
        primary().view().resource.kind, scope_.declaration().class_name));
  }
  return status_.emplace(
      scope_.access(primary()), get(), [this] { return stored_status(); },
      scope_.place().role.is_guest, scope_.place().demands_messages);
}

Task<bool> ReconciledObject::open_raw_status() {
  const ResourceAccess access = scope_.access(primary(), *table_of<DynamicObject>());
  std::optional<StoredStatus> stored = co_await find_stored_status(access, key_);
  // A newer state has a reconcile of its own coming.
  if (!stored || stored->metadata.resource_version != entry_->resource_version()) co_return false;
  DynamicObject object{.metadata = stored->metadata};
  object.content.emplace("status", stored->status);
  Workplace& place = scope_.place();
  status_.emplace(
      access, &object, [known = std::move(stored)] { return known; }, place.role.is_guest,
      place.demands_messages);
  co_return true;
}

bool ReconciledObject::lacks_finalizer() const {
  if (!object_ || !scope_.declaration().finalizer) return false;
  const ObjectMeta& known = metadata("reconcile");
  return !known.deletion_timestamp && !has_finalizer(known, finalizer().name) &&
         finalizer().wanted(get());
}

bool ReconciledObject::awaits_finalization() const {
  if (!object_ || !scope_.declaration().finalizer) return false;
  const ObjectMeta& known = metadata("finalize");
  return known.deletion_timestamp && has_finalizer(known, finalizer().name);
}

Task<RawJson> ReconciledObject::write_finalizers(const ObjectMeta& changed) {
  const ResourceAccess access = scope_.access(primary());
  // The list goes whole, so it must be the list that was read.
  const Patch patch =
      guarded_metadata_patch(changed.resource_version, "finalizers", to_json(changed.finalizers));
  RestRequest request = access.patch(key_, patch, "", {});
  request.header("Accept", "application/json");
  return receive<RawJson>(access, std::move(request));
}

Task<> ReconciledObject::add_finalizer() {
  ObjectMeta changed = metadata("reconcile");
  kubeloop::add_finalizer(changed, finalizer().name);
  RawJson written = co_await write_finalizers(changed);
  const TypeTable& table = *primary().view().table;
  const std::shared_ptr<void> object = table.make();
  const ObjectWeight weight = decode_and_weigh({Encoding::json, written.text()}, table,
                                               primary().view().resource, object.get());
  if (const auto trimming = trimming_of(table, get())) {
    trimming->transform(object.get());
    mark_trimmed(trimming, object.get());
  }
  object_ = with_excess_counted(object, table, weight);
  written_ = std::move(written);
}

Task<> ReconciledObject::release_finalizer() {
  ObjectMeta changed = status_ ? status_->latest_metadata() : metadata("finalize");
  remove_finalizer(changed, finalizer().name);
  try {
    co_await write_finalizers(changed);
  } catch (const ApiError& error) {
    if (!error.is_not_found()) throw;
  }
}

Task<> ReconciledObject::warn_if_stranded() {
  if (entry_ || !scope_.declaration().finalizer) co_return;
  const ViewSpec& view = primary().view();
  if (view.labels.empty() && view.fields.empty()) co_return;
  const TypeTable& table = PartialObjectMetadata::kubeloop_table;
  const auto live = co_await scope_.access(primary(), table).find(key_, {});
  if (!live) co_return;
  const ObjectMeta& known = metadata_of(table, live.get());
  if (!has_finalizer(known, finalizer().name)) co_return;
  scope_.place().log.warning("an object has left the view, and keeps its finalizer",
                             {{"key", key_.to_string()}});
  const std::string selectors = view.labels.to_string() +
                                (view.labels.empty() || view.fields.empty() ? "" : " and ") +
                                view.fields.to_string();
  record(known.uid, known.resource_version, EventType::warning, "FinalizerStranded",
         fmt::format("The controller {} no longer sees this object, so its finalizer {} would keep "
                     "it from being deleted. To have it cleaned up, make it match {} again and "
                     "then delete it. To release it as it is, remove that finalizer with kubectl "
                     "edit.",
                     scope_.declaration().name, finalizer().name, quote(selectors)));
}

void ReconciledObject::record(EventType type, std::string reason, std::string message) const {
  std::string_view version = entry_->resource_version();
  if (object_) version = metadata("record an Event").resource_version;
  record(entry_->uid(), version, type, std::move(reason), std::move(message));
}

void ReconciledObject::record(std::string_view uid, std::string_view version, EventType type,
                              std::string reason, std::string message) const {
  const ApiResource& resource = primary().view().resource;
  scope_.bindings()
      .reach()
      .all()
      .at(primary().cluster())
      ->record({.api_version = resource.api_version(),
                .kind = resource.kind,
                .namespace_ = key_.namespace_,
                .name = key_.name,
                .uid = std::string(uid),
                .resource_version = std::string(version)},
               type, std::move(reason), std::move(message));
}

}  // namespace kubeloop::detail
