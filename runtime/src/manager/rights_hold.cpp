#include "manager/rights_hold.hpp"

#include <algorithm>
#include <kubeloop/api/rbac/v1.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/finalizers.hpp>
#include <list>

#include "controller/stored_json.hpp"

namespace kubeloop::detail {
namespace {

constexpr const char* rights_finalizer = "kubeloop/needed-to-finalize";
/// The namespace controller begins five seconds after a deletion.
constexpr Duration hold_retry = std::chrono::seconds(2);
/// The RoleBinding is not watched, and may be installed or replaced at any time.
constexpr Duration hold_check = std::chrono::minutes(5);

/// Empty for a user that is no ServiceAccount, or a server that does not say.
Task<std::optional<ObjectKey>> own_account(Client client) {
  const ApiResource reviews{"authentication.k8s.io", "v1", "SelfSubjectReview",
                            "selfsubjectreviews", Scope::cluster};
  const DynamicObject question{.api_version = reviews.api_version(), .kind = reviews.kind};
  while (true) {
    try {
      const DynamicObject review = co_await client.dynamic(reviews).create(question);
      const auto user =
          from_json<std::string>(review.content.at("status").at_pointer("/userInfo/username"));
      constexpr std::string_view prefix = "system:serviceaccount:";
      if (!user.starts_with(prefix)) co_return std::nullopt;
      const std::size_t colon = user.rfind(':');
      co_return ObjectKey{user.substr(prefix.size(), colon - prefix.size()),
                          user.substr(colon + 1)};
    } catch (const ApiError& error) {
      if (error.is_forbidden() || error.is_not_found()) co_return std::nullopt;
    } catch (const std::exception& error) {
      // The caches tell of a server that cannot be reached.
      if (is_cancellation(error)) throw;
    }
    co_await sleep_for(hold_retry);
  }
}

/// A split cache cannot tell whether other replicas' objects still need the rights.
std::unique_ptr<Binding> metadata_of_all(const Bindings& bindings, ClusterRuntime& home) {
  auto source = std::make_shared<SourceSpec>();
  source->role = Role::read;
  source->view = bindings.primary()->view();
  source->view.table = &PartialObjectMetadata::kubeloop_table;
  source->view.decoded_budget = 0;
  source->view.transform = [](void* object) {
    metadata_of(PartialObjectMetadata::kubeloop_table, object) = {};
  };
  source->id = bindings.primary()->spec().id + "/rights";
  return std::make_unique<Binding>(Declaration(), source, home, Need::late, bindings.options(),
                                   nullptr);
}

bool may_have_finalizer(const TypeTable& table, const CacheEntry& entry, std::string_view name) {
  try {
    return has_finalizer(metadata_of(table, entry.detail_object().get()), name);
  } catch (const DecodeError&) {
    return true;
  }
}

}  // namespace

std::string held_binding_name(const ObjectKey& account) {
  return account.name + ':' + account.namespace_ + ":finalizers";
}

std::vector<std::string> namespaces_with_finalizers(const Declaration& declaration,
                                                    const std::vector<std::string>& defaults) {
  if (!declaration.finalizer || declaration.per_cluster) return {};
  const ViewSpec& view = declaration.primary->view;
  if (!view.cluster.empty() && view.cluster != home_cluster) return {};
  return namespaces_of(view, defaults);
}

RightsHold::RightsHold(Client client, ObjectKey binding, const Logger& log)
    : client_(std::move(client)),
      binding_(std::move(binding)),
      log_(log.with({{"rolebinding", binding_.to_string()}})) {}

void RightsHold::follow(const Binding& primary, const BoundCache& cache, std::string finalizer) {
  const auto count = [this, index = caches_.size(), &table = *primary.view().table,
                      finalizer = std::move(finalizer)](const RawChange& change) {
    const std::pair object(index, change.entry().key().name);
    const bool was_empty = unfinalized_.empty();
    if (change.after && may_have_finalizer(table, *change.after, finalizer)) {
      unfinalized_.insert(object);
    } else {
      unfinalized_.erase(object);
    }
    if (was_empty != unfinalized_.empty()) changed_.notify_all();
  };
  caches_.push_back(cache.informer.get());
  handlers_.push_back(cache.informer->add_handler(count));
  handlers_.push_back(cache.informer->on_health_change([this] { changed_.notify_all(); }));
}

std::optional<bool> RightsHold::is_needed() const {
  if (!unfinalized_.empty()) return true;
  const bool is_known = std::ranges::all_of(caches_, [](const InformerCore* cache) {
    return cache->is_loaded() || cache->is_kind_missing();
  });
  return is_known ? std::optional(false) : std::nullopt;
}

Task<> RightsHold::run() {
  std::optional<bool> last;
  TimePoint due = TimePoint::max();
  while (true) {
    const std::optional<bool> needed = is_needed();
    if (!needed) {
      co_await changed_.wait();
    } else if (needed == last && client_.loop().now() < due) {
      co_await changed_.wait_until(due);
    } else {
      last = needed;
      const Duration wait = co_await set_held(*needed);
      due = client_.loop().after(wait);
    }
  }
}

Task<Duration> RightsHold::set_held(bool held) {
  const auto bindings = client_.resource<api::rbac::v1::RoleBinding>(binding_.namespace_);
  std::string problem;
  Duration wait = hold_retry;
  try {
    ObjectMeta metadata = (co_await bindings.get(binding_.name)).metadata;
    if (held ? add_finalizer(metadata, rights_finalizer)
             : remove_finalizer(metadata, rights_finalizer)) {
      const Patch patch = guarded_metadata_patch(metadata.resource_version, "finalizers",
                                                 to_json(metadata.finalizers));
      co_await bindings.patch(binding_.name, patch);
    }
    reported_.clear();
    co_return held ? hold_check : forever;
  } catch (const ApiError& error) {
    if (error.is_forbidden() || error.is_not_found()) {
      if (!held) co_return forever;
      wait = hold_check;
    }
    if (error.is_conflict()) co_return wait;
    problem = error.what();
  } catch (const Error& error) {
    problem = error.what();
  }
  if (std::exchange(reported_, problem) == problem) co_return wait;
  log_.warning(held
                   ? "cannot hold the RoleBinding that manifests prints. Without it, deleting this "
                     "namespace may take the rights to finalize, and then never end"
                   : "cannot release the operator's RoleBinding yet",
               {{"error", problem}});
  co_return wait;
}

Task<> hold_rights(const ControllerList& controllers, ClusterRuntime& home,
                   std::vector<std::string> default_namespaces) {
  std::map<std::string, std::vector<const Controller*>> places;
  for (const auto& controller : controllers) {
    for (const std::string& place :
         namespaces_with_finalizers(controller->declaration(), default_namespaces)) {
      places[place].push_back(controller.get());
    }
  }
  if (places.empty()) co_return;
  const Client& client = home.own_client(ClusterRuntime::Writes::fenced);
  const std::optional<ObjectKey> account = co_await own_account(client);
  if (!account) co_return;
  // Deleting that one ends the operator.
  places.erase(account->namespace_);

  std::map<const Controller*, std::unique_ptr<Binding>> whole;
  std::list<RightsHold> holds;
  std::vector<Task<>> runs;
  for (const auto& [place, finalizing] : places) {
    RightsHold& hold =
        holds.emplace_back(client, ObjectKey{place, held_binding_name(*account)}, home.log());
    for (const Controller* controller : finalizing) {
      const Bindings& bindings = controller->bindings();
      std::unique_ptr<Binding>& all = whole[controller];
      if (!all && bindings.primary()->is_partial()) all = metadata_of_all(bindings, home);
      const Binding& primary = all ? *all : *bindings.primary();
      if (const auto& finalizer = controller->declaration().finalizer) {
        hold.follow(primary, *primary.caches(place).front(), finalizer->name);
      }
    }
    runs.push_back(hold.run());
  }
  co_await run_all(std::move(runs));
}

}  // namespace kubeloop::detail
