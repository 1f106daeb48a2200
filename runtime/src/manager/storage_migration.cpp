#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/api/apiextensions/v1.hpp>
#include <kubeloop/client/retry_on_conflict.hpp>
#include <kubeloop/manager/manager.hpp>

#include "base/backoff.hpp"
#include "base/quote.hpp"
#include "manager/manager_core.hpp"
#include "object/json_diff.hpp"
#include "object/lookup.hpp"

namespace kubeloop {
namespace detail {
namespace {

/// The first value of `before` that `after` does not have. A default that is added loses nothing.
std::optional<std::string> first_lost_value(const Json& before, const Json& after,
                                            const std::string& path) {
  if (before.is_object() && after.is_object()) {
    for (const auto& entry : before.get_object()) {
      auto lost = first_lost_value(entry.value(), lookup::at(after, entry.key()),
                                   member_path(path, entry.key()));
      if (lost) return lost;
    }
    return std::nullopt;
  }
  if (before.is_array() && lookup::items(after).size() == before.get_array().size()) {
    for (std::size_t at = 0; at < before.get_array().size(); ++at) {
      auto lost = first_lost_value(before.at(at), after.at(at), fmt::format("{}[{}]", path, at));
      if (lost) return lost;
    }
    return std::nullopt;
  }
  return same_json(before, after) ? std::nullopt : std::optional(path);
}

/// What a CRD says of the versions in which its objects lie.
struct StoredVersions {
  std::string storage{};
  /// The others that `storedVersions` lists.
  std::vector<std::string> former{};
  std::vector<std::string> served{};

  static StoredVersions of(const DynamicObject& crd) {
    const Json content(crd.content);
    StoredVersions found;
    for (const Json& version : lookup::items(content, "spec", "versions")) {
      if (lookup::flag(version, "storage")) found.storage = lookup::text(version, "name");
      if (lookup::flag(version, "served")) found.served.emplace_back(lookup::text(version, "name"));
    }
    for (const Json& name : lookup::items(content, "status", "storedVersions")) {
      if (lookup::text(name) != found.storage) found.former.emplace_back(lookup::text(name));
    }
    return found;
  }
};

/// Moves the objects of one kind to its storage version. It may be cut short at any step.
class StorageMigration {
 public:
  StorageMigration(Client client, ApiResource kind, Duration delay, const Logger& log)
      : client_(std::move(client)),
        kind_(std::move(kind)),
        delay_(delay),
        log_(log.with({{"kind", kind_.qualified_plural()}})) {}

  /// No failure ends the operator, which works as well on objects of the former version.
  Task<> run() {
    Backoff backoff(std::chrono::seconds(1), std::chrono::minutes(10));
    while (true) {
      try {
        co_await attempt();
        co_return;
      } catch (const Error& error) {
        log_.warning("the storage migration will be tried again", {{"error", error.what()}});
      }
      co_await sleep_for(backoff.next());
    }
  }

 private:
  Task<> attempt() {
    const DynamicObject crd = co_await definitions().get(kind_.qualified_plural());
    const StoredVersions versions = StoredVersions::of(crd);
    if (versions.storage != kind_.version) {
      throw Error(fmt::format("the CRD stores {}, and this program {}. Apply the program's CRD",
                              quote(versions.storage), kind_.version));
    }
    if (versions.former.empty()) co_return;

    if (!is_begun_for(crd)) {
      log_.info("moving the stored objects to a new version", {{"version", kind_.version}});
      co_await sleep_for(delay_);
      left_ = co_await list_keys();
      begun_for_ = crd.metadata;
    }
    co_await rewrite_those_left(versions);
    co_await retry_on_conflict([this] { return trim(); });
    log_.info("every object is stored in the new version", {{"version", kind_.version}});
  }

  /// After any change of the spec, another version may have been the stored one for a while.
  [[nodiscard]] bool is_begun_for(const DynamicObject& crd) const {
    return crd.metadata.uid == begun_for_.uid && crd.metadata.generation == begun_for_.generation;
  }

  Task<std::vector<ObjectKey>> list_keys() const {
    std::vector<ObjectKey> keys;
    const ListOptions everything;
    std::string token;
    do {
      const auto page = co_await client_.metadata(kind_).list_page(everything, token);
      for (const auto& item : page.items)
        keys.push_back({item.metadata.namespace_, item.metadata.name});
      token = page.metadata.continue_;
    } while (!token.empty());
    co_return keys;
  }

  /// An object that cannot be rewritten holds up no other.
  Task<> rewrite_those_left(const StoredVersions& versions) {
    std::vector<ObjectKey> refused;
    std::string cause;
    for (const ObjectKey& key : left_) {
      std::optional<std::string> refusal;
      try {
        co_await retry_on_conflict([&] { return rewrite(key, versions); });
      } catch (const ApiError& error) {
        refusal = error.what();
      } catch (const InvalidArgument& error) {
        refusal = error.what();
      }
      if (!refusal) continue;
      if (co_await is_gone(key)) continue;
      if (refused.empty()) cause = *refusal;
      refused.push_back(key);
    }
    left_ = std::move(refused);
    if (left_.empty()) co_return;
    throw Error(fmt::format("{} of the objects cannot be rewritten. The first is {}: {}",
                            left_.size(), quote(left_.front().to_string()), cause));
  }

  /// A 404 would not tell that from a server that does not serve the kind just now.
  Task<bool> is_gone(const ObjectKey& key) const {
    const ListOptions named{.fields = FieldSelector::equals("metadata.name", key.name)};
    const auto found = co_await client_.metadata(kind_, key.namespace_).list(named);
    const bool is_absent = found.items.empty();
    co_return is_absent;
  }

  /// A server stores the result of an empty patch if it encodes otherwise than what it has.
  Task<> rewrite(const ObjectKey& key, const StoredVersions& versions) const {
    for (const std::string& version : versions.former) {
      if (std::ranges::count(versions.served, version) > 0) co_await check_for_loss(key, version);
    }
    const Patch nothing = Patch::merge(JsonObject());
    co_await client_.metadata(kind_, key.namespace_).patch(key.name, nothing);
  }

  /// A dry run passes through the storage version, and so shows what that cannot hold.
  Task<> check_for_loss(const ObjectKey& key, const std::string& version) const {
    ApiResource former = kind_;
    former.version = version;
    const auto objects = client_.dynamic(former, key.namespace_);
    const DynamicObject before = co_await objects.get(key.name);
    const JsonObject metadata{{"resourceVersion", before.metadata.resource_version}};
    const Patch unchanged = Patch::merge(JsonObject{{"metadata", metadata}});
    const WriteOptions dry_run{.dry_run = true};
    const DynamicObject after = co_await objects.patch(key.name, unchanged, dry_run);
    if (const auto lost = first_lost_value(before.content, after.content, "")) {
      throw InvalidArgument(fmt::format(
          "its {} of {} would be lost in {}. Convert that field, or remove it from the object",
          printable(*lost), version, kind_.version));
    }
  }

  Task<> trim() const {
    const DynamicObject crd = co_await definitions().get(kind_.qualified_plural());
    if (!is_begun_for(crd)) throw Error("the CRD has changed meanwhile");
    const JsonObject metadata{{"resourceVersion", crd.metadata.resource_version}};
    const JsonObject status{{"storedVersions", JsonArray{Json(kind_.version)}}};
    const Patch trimmed = Patch::merge(JsonObject{{"metadata", metadata}, {"status", status}});
    co_await definitions().patch_status(crd.metadata.name, trimmed);
  }

  [[nodiscard]] ResourceClient<DynamicObject> definitions() const {
    return client_.dynamic(
        kubeloop::resource_of<api::apiextensions::v1::CustomResourceDefinition>());
  }

  Client client_;
  ApiResource kind_;
  Duration delay_;
  Logger log_;
  /// The CRD as it was when `left_` was listed.
  ObjectMeta begun_for_;
  std::vector<ObjectKey> left_;
};

Task<> migrate_storage(StorageMigration migration) { co_await migration.run(); }

}  // namespace
}  // namespace detail

void Manager::add_storage_migration(const detail::TypeTable& version, Duration delay) {
  const ApiResource kind = detail::resource_of(version);
  if (!version.kind->storage) {
    throw InvalidArgument(fmt::format(
        "migrates_storage needs the version of {} that is marked .storage(), which {} is not",
        kind.qualified_plural(), kind.version));
  }
  add_own_kinds({&version});
  const ApiResource crds = resource_of<api::apiextensions::v1::CustomResourceDefinition>();
  const std::vector<std::string> crd_name{kind.qualified_plural()};
  // In every namespace, watched or not: one object that is missed could never be read again.
  std::vector<Permission> permissions{
      {.group = kind.group, .resource = kind.plural, .verbs = {"get", "list", "patch"}},
      {.group = crds.group, .resource = crds.plural, .verbs = {"get"}, .names = crd_name},
      {.group = crds.group,
       .resource = crds.plural + "/status",
       .verbs = {"patch"},
       .names = crd_name}};
  add_task(
      [kind, delay, log = core_->options.log](Client client) {
        return detail::migrate_storage({std::move(client), kind, delay, log});
      },
      {.permissions = std::move(permissions)});
}

}  // namespace kubeloop
