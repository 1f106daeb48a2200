#include "controller/ensuring.hpp"

#include <fmt/core.h>

#include <kubeloop/controller/random_token.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/owners.hpp>

#include "base/quote.hpp"
#include "client/receive_object.hpp"
#include "controller/checksum_key.hpp"
#include "controller/claims.hpp"
#include "controller/ensured_fields.hpp"
#include "controller/stored_json.hpp"

namespace kubeloop::detail {
namespace {

WriteOptions as_made_once() { return {.field_manager = ensuring_manager}; }

/// One `ensure_owned`. Only the server can say that there is no such child, and only a create,
/// which it refuses for a name that is taken, ever stores what was made.
class Ensuring {
 public:
  using Object = std::shared_ptr<const void>;

  Ensuring(Reconciliation& run, Destination destination, const ObjectKey& key, ChildMaker make,
           Claim claim)
      : run_(run), to_(std::move(destination)), make_(std::move(make)), claim_(claim) {
    if (key.name.empty()) throw InvalidArgument("a " + resource().kind + " needs a name");
    ObjectMeta placed{.name = key.name, .namespace_ = key.namespace_};
    place(run, resource(), placed, true);
    key_ = key_of(placed);
    run.scope().footprint().note_named(to_.cluster, resource(), key_);
  }

  static Task<Object> perform(Ensuring self) {
    Object child = co_await self.cached();
    if (child && self.is_controlled(child) && !self.lacks_key(child) && !self.sharing(child))
      co_return child;
    child = co_await self.to_.access.find(self.key_, {});
    if (!child) child = co_await self.create();
    check_claim(self.run_, self.claim_, "ensure", self.resource(), self.metadata(child));
    if (const std::optional<Patch> patch = self.sharing(child)) child = co_await self.store(*patch);
    if (!self.is_controlled(child)) child = co_await self.adopt(child);
    if (self.lacks_key(child)) child = co_await self.add_key(child);
    co_return self.run_.scope().pins()->keep(child);
  }

 private:
  using Secret = api::core::v1::Secret;

  [[nodiscard]] const ApiResource& resource() const { return to_.access.resource(); }
  [[nodiscard]] const ObjectMeta& metadata(const Object& object) const {
    return metadata_of(to_.access.table(), object.get());
  }
  [[nodiscard]] std::string subject() const {
    return resource().kind + ' ' + quote(key_.to_string());
  }
  [[nodiscard]] bool is_controlled(const Object& child) const {
    return is_controlled_by(metadata(child), run_.object().metadata("make a child"));
  }
  [[nodiscard]] bool is_secret() const { return &to_.access.table() == table_of<Secret>(); }
  [[nodiscard]] bool lacks_key(const Object& child) const {
    if (!is_secret()) return false;
    const auto& secret = *static_cast<const Secret*>(child.get());
    return !has_checksum_key(secret) && !secret.immutable.value_or(false);
  }

  [[nodiscard]] std::optional<Patch> sharing(const Object& child) const {
    return patch_to_ensure(metadata(child), run_.scope().declaration().field_managers,
                           Time(run_.scope().place().loop.wall_time()));
  }

  Task<Object> store(const Patch& patch) {
    return receive_object(to_.access, to_.access.patch(key_, patch, "", as_made_once()));
  }

  Task<Object> cached() {
    if (!to_.binding || to_.binding->caches(key_.namespace_).empty()) co_return nullptr;
    co_await run_.scope().wait_to_read(*to_.binding, key_);
    const EntryRef entry = to_.binding->find(key_);
    co_return entry ? pinned_object(entry, run_.scope().pins().get(), Reading::single) : nullptr;
  }

  /// Gives the child that then exists, which another may have been quicker to make.
  Task<Object> create() {
    const std::shared_ptr<void> made = co_await make_();
    ObjectMeta& named = metadata_of(to_.access.table(), made.get());
    if (named.name.empty()) named.name = key_.name;
    if (named.namespace_.empty()) named.namespace_ = key_.namespace_;
    place(run_, resource(), named, true);
    if (key_of(named) != key_) {
      throw InvalidArgument(
          fmt::format("cannot ensure {}: the function made {}. Leave the name out there.",
                      subject(), quote(key_of(named).to_string())));
    }
    if (is_secret()) {
      // Also where it was copied from another Secret, whose readers know that key.
      auto& secret = *static_cast<Secret*>(made.get());
      secret.string_data.erase(checksum_key_entry);
      secret.data[checksum_key_entry] = random_token();
    }
    try {
      co_return co_await receive_object(to_.access, to_.access.create(made.get(), as_made_once()));
    } catch (const ApiError& error) {
      if (!error.is_already_exists()) throw;
    }
    co_return co_await receive_object(to_.access, to_.access.get(key_, {}));
  }

  Task<Object> adopt(Object child) {
    co_await living_owner(run_, "cannot claim " + subject());
    ObjectMeta claimed = metadata(child);
    place(run_, resource(), claimed, true);
    const Patch patch = guarded_metadata_patch(claimed.resource_version, "ownerReferences",
                                               to_json(claimed.owner_references));
    co_return co_await store(patch);
  }

  /// For a Secret that was adopted, or whose data someone has replaced.
  Task<Object> add_key(Object child) {
    Secret change;
    change.metadata.resource_version = metadata(child).resource_version;
    change.data[checksum_key_entry] = random_token();
    const Patch patch = Patch::merge(to_json(change));
    co_return co_await store(patch);
  }

  Reconciliation& run_;
  Destination to_;
  ChildMaker make_;
  Claim claim_;
  ObjectKey key_;
};

}  // namespace

Task<std::shared_ptr<const void>> ensure_child(Reconciliation& run, const TypeTable& table,
                                               const ObjectKey& key, ChildMaker make, Claim claim) {
  static_cast<void>(run.object().metadata("make a child"));
  return Ensuring::perform(
      {run, destination_of(run.scope(), table, nullptr, true), key, std::move(make), claim});
}

}  // namespace kubeloop::detail
