// The scale subresource.
#include <fmt/core.h>

#include <kubeloop/api/autoscaling/v1.hpp>

#include "fake/kinds/check.hpp"
#include "fake/kinds/json_path.hpp"
#include "fake/kinds/kind.hpp"
#include "fake/schema/field_manager.hpp"

namespace kubeloop::fake::detail {
namespace {

std::string scale_selector_text(const Json& selector, std::string_view kind) {
  if (!selector.is_object()) return std::string(lookup::text(selector));
  const bool is_bare = kind == "ReplicationController";
  return selector_from_json(is_bare ? JsonObject{{"matchLabels", selector}} : selector).to_string();
}

const Kind& scale_kind() {
  static const auto kind = Kind::built_in(api::autoscaling::v1::Scale::kubeloop_table);
  return *kind;
}

}  // namespace

const Kind::ScalePaths& Kind::scale_paths() const {
  if (!scale_) throw Rejection(404, "NotFound", "the server could not find the requested resource");
  return *scale_;
}

Json Kind::scale_of(const Json& object) const {
  const ScalePaths& paths = scale_paths();
  const Json& wanted = first_at_path(object, paths.wanted_replicas);
  if (wanted.is_null()) {
    const std::string why =
        fmt::format("the spec replicas field \"{}\" does not exist", paths.wanted_replicas);
    throw Rejection(500, "InternalError", "Internal error occurred: " + why, {{.message = why}});
  }
  JsonObject metadata;
  for (const char* key : {"name", "namespace", "uid", "resourceVersion", "creationTimestamp"}) {
    lookup::copy_member(lookup::at(object, "metadata"), metadata, key);
  }
  JsonObject spec;
  if (wanted != 0) spec["replicas"] = wanted;
  JsonObject status{{"replicas", lookup::integer(first_at_path(object, paths.actual_replicas))}};
  if (!paths.selector.empty()) {
    const std::string selector =
        scale_selector_text(first_at_path(object, paths.selector), resource_.kind);
    if (!selector.empty()) status["selector"] = selector;
  }
  return JsonObject{{"kind", "Scale"},
                    {"apiVersion", "autoscaling/v1"},
                    {"metadata", std::move(metadata)},
                    {"spec", std::move(spec)},
                    {"status", std::move(status)}};
}

Json Kind::scaled(const Json& live, const Json& scale) const {
  Json decoded = scale;
  scale_kind().decode(decoded);
  const std::int64_t count = lookup::integer(decoded, "spec", "replicas");
  // A custom object is validated afterwards, under its own path.
  if (count < 0 && !is_custom()) {
    Causes causes{Cause::invalid("spec.replicas", count, "must be greater than or equal to 0")};
    const std::string message =
        fmt::format("Scale.autoscaling \"{}\" is invalid: {}",
                    lookup::text(live, "metadata", "name"), summarize(causes));
    throw Rejection(422, "Invalid", message, std::move(causes));
  }
  Json object = live;
  set_at_path(object, scale_paths().wanted_replicas, count);
  if (const Json& version = lookup::at(decoded, "metadata", "resourceVersion");
      !version.is_null()) {
    lookup::make(object, "metadata")["resourceVersion"] = version;
  }
  return object;
}

Json Kind::update_scale(const Json& live, const Json& scale, const Writer& writer) const {
  Json object = scaled(live, scale);
  record_update(&live, object, writer);
  return object;
}

Json Kind::apply_scale(const Json& live, const Json& scale, const Writer& writer) const {
  // Applied to nothing, to be refused if it is no Scale.
  const Json checked = scale_kind().apply(nullptr, scale, writer);
  Json configuration = blank_;
  lookup::make(configuration).erase("spec");
  lookup::make(configuration).erase("status");
  lookup::make(configuration, "metadata")["name"] = lookup::at(live, "metadata", "name");
  const Json target = scaled(live, checked);
  lookup::copy_member(lookup::at(target, "metadata"), lookup::make(configuration, "metadata"),
                      "resourceVersion");
  if (const Json& count = lookup::at(scale, "spec", "replicas"); !count.is_null()) {
    set_at_path(configuration, scale_paths().wanted_replicas, count);
  }
  return apply(&live, configuration, writer);
}

}  // namespace kubeloop::fake::detail
