#include "harness/direct_access.hpp"

#include <kubeloop/api/apiextensions/v1.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/crd.hpp>
#include <map>
#include <mutex>

#include "base/quote.hpp"
#include "client/reply_status.hpp"

namespace kubeloop::fake::harness {
namespace {

/// Every run of an exploration installs the same ones.
const std::string& crd_text_of(const kubeloop::detail::TypeTable& table) {
  static std::mutex mutex;
  static std::map<const kubeloop::detail::TypeTable*, std::string> made;
  const std::scoped_lock lock(mutex);
  std::string& text = made[&table];
  if (text.empty()) text = write_json(to_json(kubeloop::detail::crd_for(table)));
  return text;
}

}  // namespace

DirectAccess::DirectAccess(const Loop& loop, std::shared_ptr<RoundTripper> server, Answer answer,
                           std::string default_namespace)
    : answer_(std::move(answer)),
      client_(loop, std::move(server),
              {.field_manager = std::string(manager),
               .user_agent = std::string(manager),
               .default_namespace = std::move(default_namespace),
               .protobuf = false}) {}

Json DirectAccess::send(const RestRequest& request) {
  HttpRequest http = request.to_http();
  http.headers.set("User-Agent", manager);
  Reply reply = answer_(http);
  if (reply.status < 300) return parse_json(reply.body);
  const RestResponse failure{reply.status, std::move(reply.headers), std::move(reply.body)};
  throw kubeloop::detail::refusal_of(request, http.method, failure);
}

Json DirectAccess::send(kubeloop::detail::Update update) {
  if (update.read) {
    if (const std::optional<Json> stored = find(*update.read))
      update.complete(*stored, update.write);
  }
  return send(update.write);
}

std::optional<Json> DirectAccess::find(const RestRequest& request) {
  const Reply reply = answer_(request.to_http());
  if (reply.status == 404) return std::nullopt;
  return reply.status == 200 ? parse_json(reply.body) : send(request);
}

void DirectAccess::install(const kubeloop::detail::TypeTable& table) {
  if (table.built_in || table.kind == nullptr || installed_.contains(&table)) return;
  const ApiResource crds = resource_of<api::apiextensions::v1::CustomResourceDefinition>();
  const ObjectKey name{.name = kubeloop::detail::resource_of(table).qualified_plural()};
  if (!find(RestRequest(HttpMethod::get, crds, name))) {
    send(RestRequest(HttpMethod::post, crds, {}).body(crd_text_of(table), "application/json"));
  }
  installed_.insert(&table);
}

void DirectAccess::put(const DynamicObject& object) {
  const ApiResource resource = resource_named(object.api_version, object.kind);
  const ObjectKey key = key_of(object);
  if (!find(RestRequest(HttpMethod::get, resource, key))) {
    send(RestRequest(HttpMethod::post, resource, {}).body(to_json(object)));
    return;
  }
  const Patch patch = Patch::merge(Json(object.content));
  send(RestRequest(HttpMethod::patch, resource, key).body(patch.body(), patch.content_type()));
}

void DirectAccess::ensure_namespace(const std::string& name) {
  const ApiResource namespaces{.version = "v1", .plural = "namespaces", .scope = Scope::cluster};
  if (name.empty() || name == "default" ||
      find(RestRequest(HttpMethod::get, namespaces, {.name = name}))) {
    return;
  }
  const DynamicObject object{.api_version = "v1", .kind = "Namespace", .metadata = {.name = name}};
  send(RestRequest(HttpMethod::post, namespaces, {}).body(to_json(object)));
}

ApiResource DirectAccess::resource_named(const std::string& api_version, const std::string& kind) {
  const std::string group(group_of(api_version));
  const std::string version = api_version.substr(group.empty() ? 0 : group.size() + 1);
  RestRequest request(HttpMethod::get, group.empty() ? "/api" : "/apis");
  if (!group.empty()) request.segment(group);
  const auto listing =
      from_json<APIResourceList>(find(request.segment(version)).value_or(JsonObject()));
  for (const APIResource& served : listing.resources) {
    if (served.kind != kind || served.name.find('/') != std::string::npos) continue;
    return {group, version, kind, served.name,
            served.namespaced ? Scope::namespaced : Scope::cluster};
  }
  throw InvalidArgument("the cluster has no kind " + kubeloop::detail::quote(kind) + " in " +
                        kubeloop::detail::quote(api_version) +
                        ". Load its CRD, or call install<T>() or add its reconciler first.");
}

ObjectKey DirectAccess::placed(const ApiResource& resource, ObjectKey key) const {
  if (resource.scope == Scope::cluster) {
    key.namespace_.clear();
  } else if (key.namespace_.empty()) {
    key.namespace_ = client_.default_namespace();
  }
  return key;
}

}  // namespace kubeloop::fake::harness
