#include "fake/openapi_v2.hpp"

#include <fmt/core.h>

#include "object/protobuf.hpp"

namespace kubeloop::fake::detail {
namespace {

std::string as_protobuf_field(std::uint32_t number, std::string_view bytes) {
  std::string field;
  kubeloop::detail::append_protobuf_field(field, number, bytes);
  return field;
}

}  // namespace

std::string openapi_v2_protobuf(const Catalog& catalog) {
  const auto field = &as_protobuf_field;
  // Operation.parameters: ParametersItem, Parameter, NonBodyParameter, QueryParameterSubSchema.
  const std::string parameter =
      field(8, field(1, field(2, field(3, field(2, "query") + field(4, "fieldValidation")))));
  std::string paths;
  for (const Served& resource : catalog.all()) {
    const ApiResource& api = resource->api;
    if (!resource->allows("patch")) continue;
    const std::string kind =
        write_json(JsonObject{{"group", api.group}, {"version", api.version}, {"kind", api.kind}});
    // Operation.vendor_extension: a name, and a value as YAML.
    const std::string extension =
        field(13, field(1, "x-kubernetes-group-version-kind") + field(2, field(2, kind)));
    const std::string path = fmt::format(
        "/{}/{}/{}{}/{{name}}", api.group.empty() ? "api" : "apis", resource->api_version,
        resource->namespaced() ? "namespaces/{namespace}/" : "", api.plural);
    // Paths.path: a name, and a PathItem with its patch.
    paths += field(2, field(1, path) + field(2, field(8, parameter + extension)));
  }
  return field(1, "2.0") + field(8, paths);
}

}  // namespace kubeloop::fake::detail
