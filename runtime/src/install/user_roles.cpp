#include "install/user_roles.hpp"

#include <algorithm>
#include <kubeloop/api/rbac/v1.hpp>
#include <kubeloop/object/codec.hpp>

namespace kubeloop::detail {
namespace {

api::rbac::v1::ClusterRole role_for_users(const Installation& installation, const char* purpose) {
  const std::string name = installation.manager.name + ':' + installation.options.namespace_;
  return {.metadata = {.name = name + ':' + purpose, .labels = installation.labels()}};
}

bool can_be_scaled(const Json& version) {
  const Json* subresources = version.as_object().if_contains("subresources");
  return subresources != nullptr && subresources->as_object().contains("scale");
}

}  // namespace

std::vector<DynamicObject> viewer_and_editor_roles(const Installation& installation,
                                                   const std::vector<DynamicObject>& crds) {
  if (crds.empty()) return {};
  auto viewer = role_for_users(installation, "viewer");
  auto editor = role_for_users(installation, "editor");
  for (const DynamicObject& crd : crds) {
    const Json& spec = crd.content.at("spec");
    const auto group = from_json<std::string>(spec.at("group"));
    const auto plural = from_json<std::string>(spec.at_pointer("/names/plural"));
    const auto permit = [&](api::rbac::v1::ClusterRole& role, const char* subresource,
                            std::vector<std::string> verbs) {
      role.rules.push_back(
          {.verbs = std::move(verbs), .api_groups = {group}, .resources = {plural + subresource}});
    };
    permit(viewer, "", {"get", "list", "watch"});
    // Not the status, which is the operator's to write.
    permit(editor, "",
           {"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"});
    if (std::ranges::any_of(spec.at("versions").as_array(), can_be_scaled)) {
      permit(viewer, "/scale", {"get"});
      permit(editor, "/scale", {"get", "patch", "update"});
    }
  }
  if (installation.options.aggregate_roles) {
    // Kubernetes passes what `view` has on to `edit`, and what that has to `admin`.
    viewer.metadata.labels["rbac.authorization.k8s.io/aggregate-to-view"] = "true";
    editor.metadata.labels["rbac.authorization.k8s.io/aggregate-to-edit"] = "true";
  }
  return {to_dynamic(viewer), to_dynamic(editor)};
}

DynamicObject metrics_reader_role(const Installation& installation) {
  auto reader = role_for_users(installation, "metrics-reader");
  reader.rules.push_back({.verbs = {"get"}, .non_resource_urls = {"/metrics"}});
  return to_dynamic(reader);
}

}  // namespace kubeloop::detail
