// The Context's writes of objects other than the reconciled one.
#include <fmt/core.h>

#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/owners.hpp>

#include "base/base64.hpp"
#include "base/quote.hpp"
#include "client/receive_object.hpp"
#include "controller/apply_comparison.hpp"
#include "controller/destination.hpp"
#include "object/table_walk.hpp"

namespace kubeloop {
namespace detail {
namespace {

/// A server turns stringData into data but records it as applied, so its keys would never be
/// removed, nor could they be compared.
void fold_string_data(JsonObject& secret) {
  Json* plain = secret.if_contains("stringData");
  if (plain == nullptr || !plain->is_object()) return;
  const JsonObject texts = std::move(plain->get_object());
  secret.erase("stringData");
  Json& data = secret["data"];
  if (!data.is_object()) data.emplace_object();
  for (const auto& entry : texts) {
    if (!entry.value().is_string()) throw InvalidArgument("a Secret's stringData must be strings");
    data.get_object()[entry.key()] = encode_base64(entry.value().get_string());
  }
}

/// One apply, from the look into the cache to the reply.
class Application {
 public:
  using Object = std::shared_ptr<const void>;

  Application(Reconciliation& run, Destination destination, Json configuration, Claim claim)
      : run_(run),
        controller_(run.controller()),
        access_(std::move(destination.access)),
        source_(destination.source),
        configuration_(std::move(configuration)),
        claim_(claim) {
    auto metadata = from_json<ObjectMeta>(configuration_.at("metadata"));
    place(run, access_.resource(), metadata, claim != Claim::none);
    key_ = key_of(metadata);
    configuration_.at("metadata") = to_json(metadata);
    if (access_.resource().qualified_plural() == "secrets")
      fold_string_data(configuration_.as_object());
    configuration_text_ = write_json(configuration_);
    run.keep(access_.resource(), key_);
  }

  static Task<std::pair<Object, ApplyOutcome>> perform(Application self) {
    Object known = co_await self.cached();
    for (int attempt = 0;; ++attempt) {
      if (known && self.is_settled(known.get()))
        co_return std::pair(known, ApplyOutcome::unchanged);
      try {
        co_return co_await self.send(known);
      } catch (const ApiError& error) {
        // The object is not the one that was known. One that has been replaced is "invalid".
        const bool surprised = error.is_conflict() || (known && error.is_invalid());
        if (!surprised || attempt > 0) throw;
      }
      known = co_await self.access_.find(self.key_, {});
    }
  }

 private:
  [[nodiscard]] const ObjectMeta& metadata(const void* object) const {
    return metadata_of(access_.table(), object);
  }

  Task<Object> cached() {
    if (source_ == nullptr) co_return co_await access_.find(key_, {});
    co_await controller_.wait_for_own_writes(*source_, &key_);
    const auto entry = source_->find(key_);
    co_return entry ? entry->detail_object() : nullptr;
  }

  void check_claim(const ObjectMeta& child) const {
    if (claim_ == Claim::none || is_controlled_by(child, run_.metadata("make a child"))) return;
    const OwnerReference* controller = controller_of(child);
    if (controller == nullptr && claim_ == Claim::adopt) return;
    throw OwnershipError(fmt::format(
        "cannot apply {} {}: it exists, and {}", access_.resource().kind, quote(key_.to_string()),
        controller == nullptr
            ? "has no controller. Delete it, or take it over with {.adopt = true}."
            : fmt::format("is controlled by {} {} with UID {}", printable(controller->kind),
                          quote(controller->name), printable(controller->uid))));
  }

  [[nodiscard]] bool shows_configuration(const void* object, const Json& live) const {
    const ManagedFieldsEntry* owned = applied_by(metadata(object), controller_.declaration().name);
    if (owned == nullptr) return false;
    return owned->api_version == access_.resource().api_version() && owned->fields_v1 &&
           changes_nothing(configuration_, live, owned->fields_v1->parse());
  }

  /// Stands for this configuration together with all of the object that an apply can change.
  [[nodiscard]] std::size_t fingerprint(Json live) const {
    live.as_object().erase("status");
    for (const char* name : {"resourceVersion", "managedFields"})
      live.at("metadata").as_object().erase(name);
    return std::hash<std::string>()(configuration_text_ + write_json(live));
  }

  [[nodiscard]] std::size_t fingerprint_of_version(const ObjectMeta& known) const {
    return std::hash<std::string>()(configuration_text_ + known.resource_version);
  }

  [[nodiscard]] bool is_settled(const void* object) const {
    check_claim(metadata(object));
    const auto found = controller_.settled_applies().find(metadata(object).uid);
    const bool remembered = found != controller_.settled_applies().end();
    if (remembered && found->second.at_version == fingerprint_of_version(metadata(object))) {
      return true;
    }
    Json live = encode_json(access_.table(), object);
    if (shows_configuration(object, live)) return true;
    return remembered && found->second.with_content &&
           found->second.with_content == fingerprint(std::move(live));
  }

  Task<std::pair<Object, ApplyOutcome>> send(const Object& known) {
    // The apply must reach the object that was checked, or none. No object has version 1, and a
    // server ignores the version when it creates, so that makes the apply create-only.
    Json guarded = configuration_;
    JsonObject& guard = guarded.at("metadata").as_object();
    if (!known) {
      guard["resourceVersion"] = "1";
    } else if (claim_ == Claim::adopt && controller_of(metadata(known.get())) == nullptr) {
      // Another owner may be adopting it too.
      guard["resourceVersion"] = metadata(known.get()).resource_version;
    }
    if (known) guard["uid"] = metadata(known.get()).uid;

    const Object written =
        co_await receive_object(access_, access_.apply(guarded, Part::main, true, {}));
    remember(written.get());
    const bool same =
        known && metadata(known.get()).resource_version == metadata(written.get()).resource_version;
    const ApplyOutcome outcome = known ? ApplyOutcome::changed : ApplyOutcome::created;
    co_return std::pair(written, same ? ApplyOutcome::unchanged : outcome);
  }

  /// That saves a comparison. And where a server fills in defaults inside an atomic value, the
  /// object cannot show that it is settled. Only a cached one is remembered, since only its
  /// deletion is noticed.
  void remember(const void* written) {
    const ObjectMeta& known = metadata(written);
    if (source_ == nullptr || !source_->covers(key_.namespace_) ||
        !source_->view.labels.matches(known.labels)) {
      return;
    }
    SettledApply settled{.at_version = fingerprint_of_version(known)};
    // With no status, the version moves only when the content does.
    if (!access_.table().built_in || access_.table().find("status") != nullptr) {
      Json live = encode_json(access_.table(), written);
      if (!shows_configuration(written, live)) settled.with_content = fingerprint(std::move(live));
    }
    controller_.settled_applies()[known.uid] = settled;
  }

  Reconciliation& run_;
  Controller& controller_;
  ResourceAccess access_;
  const SourceSpec* source_;
  Json configuration_;
  std::string configuration_text_;
  Claim claim_;
  ObjectKey key_;
};

Task<bool> was_removed(Task<Removed> removing) {
  try {
    co_return (co_await std::move(removing)).found;
  } catch (const ApiError& error) {
    // The name now belongs to another object.
    if (error.is_conflict()) co_return false;
    throw;
  }
}

}  // namespace
}  // namespace detail

Task<Context::Erased> Context::apply_object(const detail::TypeTable& table, const void* object,
                                            const std::vector<detail::FieldChain>& zeros,
                                            detail::Claim claim) const {
  auto destination = detail::destination_of(run_, table, object, claim != detail::Claim::none);
  Json configuration = destination.access.configuration(object, detail::Part::main, zeros);
  return detail::Application::perform(
      {run_, std::move(destination), std::move(configuration), claim});
}

Task<std::shared_ptr<const void>> Context::create_child(const detail::TypeTable& table,
                                                        void* child) const {
  const auto destination = detail::destination_of(run_, table, child, true);
  detail::place(run_, destination.access.resource(), detail::metadata_of(table, child), true);
  return detail::receive_object(destination.access, destination.access.create(child, {}));
}

Task<bool> Context::remove_object(const detail::TypeTable& table, const void* object) const {
  const auto destination = detail::destination_of(run_, table, object, false);
  ObjectMeta metadata = detail::metadata_of(table, object);
  detail::place(run_, destination.access.resource(), metadata, false);
  return detail::was_removed(destination.access.remove(
      key_of(metadata), {.propagation = Propagation::background, .uid = metadata.uid}));
}

}  // namespace kubeloop
