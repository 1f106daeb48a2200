#include "fake/registry.hpp"

#include <fmt/core.h>

#include <array>
#include <kubeloop/object/codec.hpp>

#include "fake/admission.hpp"
#include "fake/deletion.hpp"
#include "fake/metadata_rules.hpp"
#include "fake/object_view.hpp"
#include "fake/refusal.hpp"
#include "fake/target.hpp"
#include "fake/uid.hpp"
#include "fake/unmodelled_fields.hpp"
#include "fake/workloads/storage.hpp"

namespace kubeloop::fake::detail {
namespace {

struct InertResource {
  std::string_view collection;
  std::string_view feature;
};

/// Stored like any other, though a real server would act on them.
constexpr std::array<InertResource, 10> inert_resources{{
    {"apiservices.apiregistration.k8s.io", "aggregated APIs"},
    {"cronjobs.batch", "the running of CronJobs"},
    {"replicationcontrollers", "the running of ReplicationControllers"},
    {"horizontalpodautoscalers.autoscaling", "autoscaling"},
    {"resourcequotas", "the enforcement of ResourceQuotas"},
    {"limitranges", "the enforcement of LimitRanges"},
    {"flowschemas.flowcontrol.apiserver.k8s.io", "priority and fairness"},
    {"mutatingadmissionpolicies.admissionregistration.k8s.io", "MutatingAdmissionPolicies"},
    {"mutatingadmissionpolicybindings.admissionregistration.k8s.io", "MutatingAdmissionPolicies"},
    {"horizontalpodautoscalers.v1.autoscaling",
     "conversion between autoscaling/v1 and v2, which it stores apart"},
}};

void check_object_namespace(const WriteRequest& request, const Json& object) {
  const std::string_view stated = MetadataView(object).namespace_();
  if (request.resource.namespaced() && !stated.empty() && stated != request.key.namespace_) {
    throw Refusal::bad_request(
        "the namespace of the provided object does not match the namespace sent on the request");
  }
}

void set_object_namespace(const WriteRequest& request, JsonObject& metadata) {
  put_or_erase(metadata, "namespace",
               request.resource.namespaced() ? Json(request.key.namespace_) : Json());
}

/// Leaves a new object only the metadata that its sender may choose.
void clear_system_metadata(const WriteRequest& request, Json& object) {
  check_object_namespace(request, object);
  JsonObject& metadata = lookup::make(object, "metadata");
  set_object_namespace(request, metadata);
  for (const char* field : {"uid", "creationTimestamp", "deletionTimestamp",
                            "deletionGracePeriodSeconds", "selfLink"}) {
    metadata.erase(field);
  }
}

void check_update_version(const WriteRequest& request, const Json& live, const Json& object) {
  const ApiResource& api = request.resource.api;
  const std::string_view stated = MetadataView(object).version();
  const std::int64_t version = stated.empty() ? 0 : parse_whole_number(stated).value_or(-1);
  if (version < 0) {
    throw Refusal::unexpected(
        fmt::format("strconv.ParseUint: parsing {}: invalid syntax", Refusal::quoted(stated)));
  }
  if (version == 0 && !request.resource.kind().updates_unconditionally()) {
    throw Refusal::invalid(
        api.group, api.plural, request.key.name,
        {Cause::invalid("metadata.resourceVersion", 0, "must be specified for an update")});
  }
  if (version != 0 && version != parse_whole_number(MetadataView(live).version())) {
    throw Refusal::conflict(api.group, api.plural, request.key.name,
                            "the object has been modified; please apply your changes to the latest "
                            "version and try again");
  }
}

/// No less than the length of its text, and much quicker to find.
std::size_t most_text_size(const Json& value) {
  constexpr std::size_t longest_escape = 6;
  // Enough for any number, and for the punctuation around any value.
  std::size_t size = 64;
  if (const auto* text = value.if_string()) size += longest_escape * text->size();
  if (const JsonArray* items = value.if_array()) {
    for (const Json& item : *items) size += most_text_size(item);
  }
  if (const JsonObject* members = value.if_object()) {
    for (const auto& member : *members) {
      size += longest_escape * member.key().size() + most_text_size(member.value());
    }
  }
  return size;
}

void check_stored_size(const ServedResource& resource, const Json& object) {
  constexpr std::size_t etcd_limit = std::size_t{1536} << 10U;
  if (most_text_size(object) <= etcd_limit || write_json(object).size() <= etcd_limit) return;
  if (resource.table != nullptr && resource.collection != definition_collection) {
    const std::shared_ptr<void> value = resource.table->make();
    kubeloop::detail::decode_json(*resource.table, object, value.get());
    if (kubeloop::detail::encode_protobuf(*resource.table, value.get()).size() <= etcd_limit)
      return;
  }
  throw Refusal::unexpected("etcdserver: request is too large");
}

}  // namespace

void check_object_identity(const WriteRequest& request, const Json& object) {
  const std::string_view name = MetadataView(object).name();
  if (name.empty()) {
    throw Refusal::bad_request(fmt::format(
        "the name of the object ({} based on URL) was undeterminable: name must be provided",
        request.key.name));
  }
  if (name != request.key.name) {
    throw Refusal::bad_request(
        fmt::format("the name of the object ({}) does not match the name on the URL ({})", name,
                    request.key.name));
  }
  check_object_namespace(request, object);
}

Registry::Registry(Loop loop, std::size_t history_limit, Logger logger, Listener listener)
    : loop_(std::move(loop)),
      store_(history_limit),
      notices_(std::move(logger)),
      listener_(std::move(listener)) {
  for (const char* name : {"default", "kube-node-lease", "kube-public", "kube-system"}) {
    add_first_namespace(name);
  }
}

void Registry::add_first_namespace(std::string_view name) {
  Json object(boost::json::object_kind);
  object.get_object()["apiVersion"] = "v1";
  object.get_object()["kind"] = "Namespace";
  JsonObject& metadata = lookup::make(object, "metadata");
  metadata["name"] = name;
  metadata["uid"] = random_uid(loop_);
  metadata["creationTimestamp"] = now().to_string();
  metadata["labels"].emplace_object()["kubernetes.io/metadata.name"] = name;
  set_finalizer(lookup::make(object, "spec"), "kubernetes", true);
  lookup::make(object, "status")["phase"] = "Active";
  store_.commit({std::string(namespace_collection), {.name = std::string(name)}},
                std::move(object));
}

Stored Registry::find(const ServedResource& resource, const ObjectKey& key,
                      WebhookCalls* calls) const {
  return resource.present(store_.find(resource.collection, key), calls);
}

Stored Registry::get(const ServedResource& resource, const ObjectKey& key,
                     WebhookCalls* calls) const {
  Stored found = find(resource, key, calls);
  if (!found) throw Refusal::not_found(resource.api, key.name);
  return found;
}

void Registry::admit_new(const WriteRequest& request, std::string_view name) const {
  const ServedResource& resource = request.resource;
  if (resource.custom &&
      MetadataView(store_.find(definition_collection, {.name = resource.collection}).get())
          .deleting()) {
    throw Refusal::forbidden(resource.api, name,
                             "create not allowed while custom resource definition is terminating");
  }
  if (!resource.namespaced()) return;
  const std::string& home = request.key.namespace_;
  const Stored found = store_.find(namespace_collection, {.name = home});
  if (!found) throw Refusal::not_found({.plural = std::string(namespace_collection)}, home);
  if (!MetadataView(*found).deleting()) return;
  throw Refusal::forbidden(
      resource.api, name,
      fmt::format("unable to create new content in namespace {} because it is being terminated",
                  home),
      {{.reason = "NamespaceTerminating",
        .message = fmt::format("namespace {} is being terminated", home),
        .field = "metadata.namespace"}});
}

void Registry::stamp_new(WriteRequest& request, Json& object) {
  constexpr std::string_view letters = "bcdfghjklmnpqrstvwxz2456789";
  constexpr std::size_t longest_prefix = 58;
  const std::string prefix(
      lookup::text(MetadataView(object)["generateName"]).substr(0, longest_prefix));
  const bool generated = MetadataView(object).name().empty() && !prefix.empty();
  JsonObject& metadata = lookup::make(object, "metadata");
  if (generated) {
    std::string& suffix = request.name_suffix;
    while (suffix.empty() ||
           store_.find(request.resource.collection, {request.key.namespace_, prefix + suffix})) {
      suffix.assign(5, ' ');
      for (char& letter : suffix) letter = letters[loop_.random() % letters.size()];
    }
    metadata["name"] = prefix + suffix;
  }
  if (request.uid.empty()) request.uid = random_uid(loop_);
  metadata["uid"] = request.uid;
  metadata["creationTimestamp"] = request.writer.now.to_string();
}

void Registry::prepare_and_validate(WriteRequest& request, const Json* live, Json& object) {
  const Kind& kind = request.resource.kind();
  kind.prepare(live, object, request.writer, allocator_);
  tidy_object_metadata(kind, live, object, *request.warnings);
  Causes causes = validate_object_metadata(kind, live, object);
  std::ranges::move(kind.validate(live, object, request.writer.subresource, request.warnings),
                    std::back_inserter(causes));
  if (!causes.empty()) {
    const ApiResource& api = request.resource.api;
    throw Refusal::invalid(api.group, api.kind, MetadataView(object).name(), causes);
  }
  check_stored_size(request.resource, object);
  tell_unmodelled(request.resource);
  for (const std::string& field : kind.newer_fields_in(object)) {
    notices_.not_modelled(fmt::format("{}, which Kubernetes 1.{} lacks: it is stored unchecked",
                                      field, modelled_release),
                          request.resource.api.qualified_plural());
  }
  tell_unmodelled_fields(notices_, request.resource.collection, object, request.writer.manager);
}

void Registry::tell_unmodelled(const ServedResource& resource) {
  for (const std::string& feature : resource.kind().unmodelled()) {
    notices_.not_modelled(feature, resource.api.qualified_plural());
  }
  for (const auto& [collection, feature] : inert_resources) {
    if (collection == resource.collection) {
      notices_.not_modelled(feature, resource.api.qualified_plural());
    }
  }
}

Stored Registry::create(WriteRequest& request, Admission& admission, Json object) {
  const ServedResource& resource = request.resource;
  clear_system_metadata(request, object);
  const MetadataView sent(object);
  admit_new(request, sent.name().empty() ? lookup::text(sent["generateName"]) : sent.name());
  admission.mutate(nullptr, object);
  clear_system_metadata(request, object);
  stamp_new(request, object);
  prepare_and_validate(request, nullptr, object);
  admission.validate(nullptr, object);

  request.key.name = MetadataView(object).name();
  if (parse_whole_number(MetadataView(object).version()).value_or(0) > 0) {
    throw Refusal::unexpected("resourceVersion should not be set on objects to be created");
  }
  if (const Stored taken = store_.find(resource.collection, request.key)) {
    throw Refusal::already_exists(resource.api, request.key.name, MetadataView(*taken).deleting());
  }
  lookup::make(object, "metadata").erase("resourceVersion");
  return commit(request, resource.to_storage(std::move(object), request.calls));
}

Stored Registry::update(WriteRequest& request, Admission& admission, const Json& live,
                        Json object) {
  check_object_identity(request, object);
  set_object_namespace(request, lookup::make(object, "metadata"));
  admission.mutate(&live, object);
  check_object_identity(request, object);
  check_update_version(request, live, object);

  const MetadataView before(live);
  const MetadataView sent(object);
  const bool has_uid = !sent.uid().empty();
  const bool has_grace = lookup::has(sent["deletionGracePeriodSeconds"]);
  JsonObject& metadata = lookup::make(object, "metadata");
  const auto keep = [&](std::string_view key) { put_or_erase(metadata, key, before[key]); };
  set_object_namespace(request, metadata);
  metadata.erase("selfLink");
  keep("resourceVersion");
  keep("creationTimestamp");
  if (!has_uid) keep("uid");
  if (before.deleting()) keep("deletionTimestamp");
  if (!has_grace) keep("deletionGracePeriodSeconds");

  prepare_and_validate(request, &live, object);
  if (request.resource.collection == workloads::collection::claims) {
    workloads::admit_claim_growth(store_, live, object);
  }
  admission.validate(&live, object);
  return replace(request, live, std::move(object));
}

Stored Registry::replace(const WriteRequest& request, const Json& live, Json object) {
  const ServedResource& resource = request.resource;
  if (update_finishes_deletion(resource, live, object)) {
    commit(request, nullptr);
    return std::make_shared<const Json>(std::move(object));
  }
  Json changed = resource.to_storage(std::move(object), request.calls);
  const Stored stored = store_.find(resource.collection, request.key);
  return changed == *stored ? stored : commit(request, std::move(changed));
}

Removal Registry::remove(const WriteRequest& request, const DeleteOptions& options,
                         Admission* admission) {
  const ServedResource& resource = request.resource;
  Stored object = get(resource.storage(), request.key, request.calls);
  DeletionPlan plan = plan_deletion(resource, *object, options, now());
  if (admission != nullptr && (plan.remove || !plan.marked.is_null())) {
    admission->admit_deletion(*get(resource, request.key, request.calls));
  }
  if (!plan.marked.is_null() && plan.marked != *object) {
    object = commit(request, std::move(plan.marked));
  }
  if (plan.remove) commit(request, nullptr);
  if (plan.remove && !request.dry_run) {
    Json last = *object;
    lookup::make(last, "metadata")["resourceVersion"] = std::to_string(store_.latest());
    object = std::make_shared<const Json>(std::move(last));
  }
  return {.object = std::move(object), .gone = plan.remove};
}

Stored Registry::commit(const WriteRequest& request, Json object) {
  if (request.dry_run) return std::make_shared<const Json>(std::move(object));
  const Revision revision =
      store_.commit({request.resource.collection, request.key}, std::move(object));
  if (revision.address.collection == "services") {
    allocator_.track(revision.before.get(), revision.after.get());
  }
  listener_(revision, request.writer.manager);
  return revision.after;
}

void Registry::amend(const Address& address, const Writer& writer,
                     const std::function<void(Json&)>& edit) {
  const Served resource = catalog_.storage_of(address.collection);
  const Stored live = resource ? find(*resource, address.key, nullptr) : nullptr;
  if (!live) return;
  Json object = *live;
  edit(object);
  if (object == *live) return;
  resource->kind().record_update(live.get(), object, writer);
  replace({.resource = *resource, .key = address.key, .writer = writer}, *live, std::move(object));
}

void Registry::dispose(const Address& address, std::string_view manager,
                       std::string_view propagation) {
  const Served resource = catalog_.storage_of(address.collection);
  if (!resource || !store_.find(address.collection, address.key)) return;
  DeleteOptions options;
  if (!propagation.empty()) options.propagation_policy = propagation;
  try {
    remove({.resource = *resource, .key = address.key, .writer = {.manager = manager}}, options,
           nullptr);
  } catch (const Refusal& refusal) {
    // A namespace such as "default" stays, even if it has an owner that is gone.
    if (refusal.code() != 403) throw;
  }
}

}  // namespace kubeloop::fake::detail
