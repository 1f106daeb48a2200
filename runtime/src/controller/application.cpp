#include "controller/application.hpp"

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/owners.hpp>

#include "base/quote.hpp"
#include "client/receive_object.hpp"
#include "controller/apply_comparison.hpp"
#include "controller/claims.hpp"
#include "controller/configuration_rules.hpp"
#include "controller/displaced_fields.hpp"
#include "controller/emptied_values.hpp"
#include "controller/ensured_fields.hpp"
#include "controller/field_ownership.hpp"
#include "controller/replacement.hpp"
#include "controller/replacement_rules.hpp"
#include "controller/stored_json.hpp"
#include "controller/write_size.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

/// Each but the first follows a change by someone else.
constexpr int most_apply_attempts = 5;

bool has_owner(const ObjectMeta& child, const std::string& uid) {
  return std::ranges::count(child.owner_references, uid, &OwnerReference::uid) > 0;
}

/// One apply, from the look into the cache to the reply.
class Application {
 public:
  using Object = std::shared_ptr<const void>;
  using Outcome = std::pair<Object, ApplyOutcome>;

  Application(Reconciliation& run, Destination destination, Json configuration, Claim claim,
              std::optional<Propagation> replace)
      : run_(run),
        access_(std::move(destination.access)),
        binding_(std::move(destination.binding)),
        given_(std::move(configuration)),
        metadata_(from_json<ObjectMeta>(given_.at("metadata"))),
        claim_(claim),
        replace_(replace) {
    check_document_size("cannot apply an object", given_);
    place(run, access_.resource(), metadata_, claim != Claim::none);
    key_ = key_of(metadata_);
    given_.at("metadata") = to_json(metadata_);
    if (access_.resource().qualified_plural() == "secrets") fold_string_data(given_.as_object());
    if (replace) {
      check_may_be_replaced(access_.resource());
      stamp_configuration(access_.resource(), given_);
    }
    if (run.object().get() != nullptr) owner_uid_ = run.object().metadata("apply").uid;
    run.scope().footprint().note_named(destination.cluster, access_.resource(), key_);
  }

  static Task<Outcome> perform(Application self) {
    self.known_ = co_await self.cached();
    for (int attempt = 1;; ++attempt) {
      std::optional<ApiError> refusal;
      try {
        Outcome outcome = co_await self.attempt();
        self.run_.scope().pins()->keep(outcome.first);
        co_return outcome;
      } catch (const ApiError& error) {
        // The object is not the one that was known. One that has been replaced is "invalid".
        const bool surprised =
            error.is_conflict() || (self.known_ && (error.is_invalid() || error.is_not_found()));
        if (!surprised || attempt == most_apply_attempts) throw;
        refusal = error;
      }
      if (co_await self.recover(*refusal)) continue;
      if (!co_await self.make_way(*refusal)) throw ApiError(*refusal);
    }
  }

 private:
  [[nodiscard]] const ObjectMeta& metadata(const Object& object) const {
    return metadata_of(access_.table(), object.get());
  }
  [[nodiscard]] const FieldManagers& managers() const {
    return run_.scope().declaration().field_managers;
  }
  [[nodiscard]] FieldOwnership ownership_of(const ObjectMeta& live) const {
    return {live, managers(), access_.resource().api_version()};
  }
  [[nodiscard]] bool is_cached() const {
    return binding_ && !binding_->caches(key_.namespace_).empty();
  }

  Task<Object> cached() {
    if (!is_cached()) co_return co_await access_.find(key_, {});
    co_await run_.scope().wait_to_read(*binding_, key_);
    const EntryRef entry = binding_->find(key_);
    if (!entry && binding_->may_lack(key_, run_.key())) co_return co_await access_.find(key_, {});
    co_return entry ? pinned_object(entry, run_.scope().pins().get(), Reading::single) : nullptr;
  }

  Task<Outcome> attempt() {
    configure();
    if (!known_) co_return co_await send();
    check_claim(metadata(known_));
    if (replace_ && metadata(known_).deletion_timestamp) {
      check_end_is_watched(run_, access_.resource(), metadata(known_));
      co_return Outcome(known_, has_removed_ ? ApplyOutcome::changed : ApplyOutcome::unchanged);
    }
    if (is_remembered()) co_return Outcome(known_, ApplyOutcome::unchanged);

    std::optional<FieldOwnership> ownership;
    const auto is_inheritable = [this](const ManagedFieldsEntry& entry) {
      return entry.subresource.empty() && may_be_inherited(entry, managers());
    };
    if (std::ranges::any_of(metadata(known_).managed_fields, is_inheritable)) {
      ownership.emplace(ownership_of(metadata(known_)));
      ownership->inherit(configuration_, owner_uid_);
    }
    const Json live = encode_json(access_.table(), known_.get());
    if ((!ownership || !ownership->patch()) && is_settled(live)) {
      co_return Outcome(known_, ApplyOutcome::unchanged);
    }
    if (!ownership) ownership.emplace(ownership_of(metadata(known_)));
    ownership->end_sharing();
    const bool is_built_in = access_.resource().group.find('.') == std::string::npos;
    if (is_built_in) {
      ownership->claim(outdated_mirrors(ownership->applied(), configuration_, live));
    }
    if (co_await store(ownership->patch())) {
      configure();
      if (is_settled(encode_json(access_.table(), known_.get()))) {
        co_return Outcome(known_, ApplyOutcome::unchanged);
      }
    }
    if (has_owner(metadata_, owner_uid_) && !has_owner(metadata(known_), owner_uid_)) {
      co_await living_owner(
          run_, "cannot claim " + access_.resource().kind + ' ' + quote(key_.to_string()));
    }
    if (!is_built_in) co_await empty_lists(*ownership);
    co_return co_await send();
  }

  Task<> empty_lists(const FieldOwnership& ownership) {
    const Json live = encode_json(access_.table(), known_.get());
    try {
      co_await store(emptying_patch(configuration_, live, ownership, nullptr));
    } catch (const ApiError& error) {
      // It may be valid only together with the rest of the configuration.
      if (!error.is_invalid()) throw;
    }
  }

  /// Looks at the object afresh. False if another attempt would fare no better.
  Task<bool> recover(const ApiError& refusal) {
    const Object refused = known_;
    const std::optional<Json> stored = co_await find_json(access_, key_);
    known_ = stored ? decoded_as(access_.table(), *stored) : nullptr;
    if (refusal.is_conflict() || !known_ || metadata(known_).uid != metadata(refused).uid) {
      co_return true;
    }
    if (!is_about_null(refusal) && !may_be_about_alternatives(refusal)) co_return false;
    check_claim(metadata(known_));
    FieldOwnership ownership = ownership_of(metadata(known_));
    if (is_about_null(refusal)) {
      co_return co_await store(emptying_patch(configuration_, *stored, ownership, &refusal));
    }
    ownership.claim(co_await find_displaced_fields(access_, *stored, configuration_,
                                                   ownership.everyones(), refusal));
    co_return co_await store(ownership.patch());
  }

  /// Deletes the child, if that was asked for and is what stands in the way. False if not.
  Task<bool> make_way(const ApiError& refusal) {
    if (!replace_ || has_removed_ || is_ensured(metadata(known_))) co_return false;
    const Json live = encode_json(access_.table(), known_.get());
    if (!calls_for_replacement(refusal, configuration_, live)) co_return false;
    check_claim(metadata(known_));
    if (metadata(known_).deletion_timestamp) co_return true;
    co_await remove_for_replacement(run_, access_, configuration_, live, *replace_);
    has_removed_ = true;
    known_ = co_await access_.find(key_, {});
    co_return true;
  }

  /// False if there was no change to store.
  Task<bool> store(std::optional<Patch> patch) {
    if (!patch) co_return false;
    known_ = co_await receive_object(access_, access_.patch(key_, *patch, "", {}));
    co_return true;
  }

  /// Completes what was given, in the light of the object that is known.
  void configure() {
    configuration_ = given_;
    const ManagedFieldsEntry* entry =
        known_ ? applied_by(metadata(known_), managers().current) : nullptr;
    const auto applied = [entry] {
      return entry != nullptr && entry->fields_v1 ? FieldSet::parse(entry->fields_v1->parse())
                                                  : FieldSet();
    };
    const bool is_whole =
        claim_ != Claim::none || (has_meaningful_empty_values(access_.resource()) &&
                                  (!known_ || has_stated_empty_values(given_, applied())));
    // An apply only adds to what is ensured.
    if (is_whole && !(known_ && is_ensured(metadata(known_)))) {
      state_empty_values(access_.table(), access_.resource(), configuration_);
    }
    const auto is_anothers = [this](const OwnerReference& owner) {
      return owner.uid != owner_uid_ && !has_owner(metadata_, owner.uid);
    };
    if (entry != nullptr && std::ranges::any_of(metadata(known_).owner_references, is_anothers)) {
      keep_other_owners(applied());
    }
    configuration_text_ = write_json(configuration_);
  }

  /// The reconciles of other objects have applied their references under the same manager.
  void keep_other_owners(const FieldSet& applied) {
    JsonArray owners;
    std::vector<OwnerReference> wanted = metadata_.owner_references;
    for (OwnerReference present : metadata(known_).owner_references) {
      const auto same = std::ranges::find_if(wanted, [&present](const OwnerReference& owner) {
        return owner.kind == present.kind && owner.name == present.name &&
               group_of(owner.api_version) == group_of(present.api_version);
      });
      if (same != wanted.end()) {
        owners.push_back(to_json(*same));
        wanted.erase(same);
      } else if (present.uid != owner_uid_ && owns_reference_to(applied, present.uid)) {
        if (controller_of(metadata_) != nullptr) present.controller.reset();
        owners.push_back(to_json(present));
      }
    }
    for (const OwnerReference& owner : wanted) owners.push_back(to_json(owner));
    if (!owners.empty()) lookup::make(configuration_, "metadata")["ownerReferences"] = owners;
  }

  void check_claim(const ObjectMeta& child) const {
    detail::check_claim(run_, claim_, "apply", access_.resource(), child);
  }

  [[nodiscard]] bool shows_configuration(const Object& object, const Json& live) const {
    const ManagedFieldsEntry* owned = applied_by(metadata(object), managers().current);
    return owned != nullptr && owned->api_version == access_.resource().api_version() &&
           owned->fields_v1 && changes_nothing(configuration_, live, owned->fields_v1->parse());
  }

  /// Stands for this configuration together with all of the object that an apply can change.
  [[nodiscard]] std::size_t fingerprint(Json live) const {
    live.as_object().erase("status");
    for (const char* name : {"resourceVersion", "managedFields"})
      live.at("metadata").as_object().erase(name);
    return std::hash<std::string>()(configuration_text_ + write_json(live));
  }

  [[nodiscard]] std::size_t fingerprint_of_version(const Object& object) const {
    return std::hash<std::string>()(configuration_text_ + metadata(object).resource_version);
  }

  [[nodiscard]] std::optional<SettledApply> last_apply() const {
    return binding_ ? binding_->settled_applies().find(metadata(known_).uid) : std::nullopt;
  }

  [[nodiscard]] bool is_remembered() const {
    const std::optional<SettledApply> last = last_apply();
    return last && last->at_version == fingerprint_of_version(known_);
  }

  [[nodiscard]] bool is_settled(const Json& live) const {
    if (shows_configuration(known_, live)) return true;
    const std::optional<SettledApply> last = last_apply();
    return last && last->with_content && last->with_content == fingerprint(live);
  }

  Task<Outcome> send() {
    // The apply must reach the object that was checked, or none. No object has version 1, and a
    // server ignores the version when it creates, so that makes the apply create-only.
    Json guarded = configuration_;
    JsonObject& guard = guarded.at("metadata").as_object();
    if (!known_) {
      guard["resourceVersion"] = "1";
    } else if (guard.contains("ownerReferences") || !metadata(known_).owner_references.empty()) {
      // It may have been released since, or have gained another owner.
      guard.emplace("resourceVersion", metadata(known_).resource_version);
    }
    if (known_) guard["uid"] = metadata(known_).uid;

    const Object written =
        co_await receive_object(access_, access_.apply(guarded, Part::main, true, {}));
    remember(written);
    if (!known_) co_return Outcome(written, ApplyOutcome::created);
    const bool same = metadata(known_).resource_version == metadata(written).resource_version;
    co_return Outcome(written, same ? ApplyOutcome::unchanged : ApplyOutcome::changed);
  }

  /// That saves a comparison. And where a server fills in defaults inside an atomic value, the
  /// object cannot show that it is settled. Only a cached one is remembered, since only its
  /// deletion is noticed.
  void remember(const Object& written) const {
    if (!is_cached() || !binding_->view().labels.matches(metadata(written).labels) ||
        !binding_->keeps(metadata(written))) {
      return;
    }
    SettledApply settled{.at_version = fingerprint_of_version(written)};
    // With no status, the version moves only when the content does.
    if (!access_.table().built_in || access_.table().find("status") != nullptr) {
      Json live = encode_json(access_.table(), written.get());
      if (!shows_configuration(written, live)) settled.with_content = fingerprint(std::move(live));
    }
    binding_->settled_applies().remember(metadata(written).uid, settled);
  }

  Reconciliation& run_;
  ResourceAccess access_;
  std::shared_ptr<const Binding> binding_;
  Json given_;
  ObjectMeta metadata_;
  Claim claim_;
  std::optional<Propagation> replace_;
  bool has_removed_ = false;
  ObjectKey key_;
  /// That of the reconciled object, if there is one.
  std::string owner_uid_;
  /// Null if there is no such object.
  Object known_;
  Json configuration_;
  std::string configuration_text_;
};

}  // namespace

Task<std::pair<std::shared_ptr<const void>, ApplyOutcome>> apply_configuration(
    Reconciliation& run, Destination destination, Json configuration, Claim claim,
    std::optional<Propagation> replace) {
  return Application::perform(
      {run, std::move(destination), std::move(configuration), claim, replace});
}

}  // namespace kubeloop::detail
