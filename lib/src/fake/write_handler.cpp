#include "fake/write_handler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/patch.hpp>

#include "api/built_in_kinds.hpp"
#include "fake/deletion.hpp"
#include "fake/object_view.hpp"
#include "fake/refusal.hpp"
#include "fake/selection.hpp"

namespace kubeloop::fake::detail {
namespace {

constexpr std::string_view json_patch_media_type = "application/json-patch+json";
constexpr std::string_view merge_patch_media_type = "application/merge-patch+json";
constexpr std::string_view strategic_patch_media_type = "application/strategic-merge-patch+json";

const Kind& built_in_kind_named(std::string_view api_version, std::string_view kind) {
  return *Kind::built_in(*kubeloop::detail::find_built_in_kind(api_version, kind));
}

Refusal cannot_handle_as(const Kind& kind, std::string_view stated_kind, std::string_view why) {
  return Refusal::bad_request(fmt::format("{} in version \"{}\" cannot be handled as a {}: {}",
                                          stated_kind, kind.resource().version,
                                          kind.resource().kind, why));
}

Refusal unrecognized_as(const Kind& kind, std::string_view why) {
  return Refusal::bad_request(fmt::format(
      "the object provided is unrecognized (must be of type {}): {}", kind.resource().kind, why));
}

/// A built-in object may leave its apiVersion and kind out. A custom one may not.
void check_stated_type(const Kind& kind, const Json& object) {
  if (!object.is_object()) throw unrecognized_as(kind, "the body is not an object");
  const ApiResource& api = kind.resource();
  const std::string_view stated_kind = lookup::text(object, "kind");
  const std::string_view stated_version = lookup::text(object, "apiVersion");
  if (kind.is_custom() && stated_kind.empty()) {
    throw unrecognized_as(kind, "Object 'Kind' is missing");
  }
  if ((kind.is_custom() || !stated_version.empty()) && stated_version != api.api_version()) {
    throw Refusal::bad_request(
        fmt::format("the API version in the data ({}) does not match the expected API version ({})",
                    stated_version, api.api_version()));
  }
  if (stated_kind.empty() || stated_kind == api.kind) return;
  if (!kind.is_custom()) throw cannot_handle_as(kind, stated_kind, "unknown conversion");
  throw Refusal::invalid(api.group, stated_kind, MetadataView(object).name(),
                         {Cause::invalid("kind", Json(stated_kind), "must be " + api.kind)});
}

Json run_json_patch(const Json& live, const Json& patch) {
  if (patch.is_array() && patch.get_array().size() > max_json_patch_operations) {
    throw Rejection(413, "RequestEntityTooLarge",
                    fmt::format("Request entity too large: The allowed maximum operations in a "
                                "JSON patch is {}, got {}",
                                max_json_patch_operations, patch.get_array().size()));
  }
  try {
    return apply_json_patch(live, patch);
  } catch (const Error&) {
    throw Rejection(422, "Invalid",
                    "the server rejected our request due to an error in our request");
  }
}

RequestBody read_patch(std::string_view text, std::string_view type) {
  try {
    const bool applying = type == apply_media_type;
    RequestBody body = applying ? RequestBody::from_yaml(text) : RequestBody::from_json(text);
    if (type == json_patch_media_type ? body.value.is_array() : body.value.is_object()) return body;
    throw DecodeError(type == json_patch_media_type ? "it is not a list" : "it is not an object");
  } catch (const DecodeError& error) {
    throw Refusal::bad_request(fmt::format("error decoding patch: {}", error.what()));
  }
}

/// The approval of a CertificateSigningRequest is a condition in its status.
std::string_view part_written_by(std::string_view subresource) {
  return subresource == "approval" ? "status" : subresource;
}

Outcome created_status() {
  JsonObject status = success_status();
  status["code"] = 201;
  return {.code = 201, .status = std::move(status)};
}

}  // namespace

WriteHandler::WriteHandler(Registry& registry, WebhookCalls& calls, const HttpRequest& http,
                           const Target& target, const ServedResource& resource,
                           std::vector<std::string>& warnings)
    : registry_(registry),
      http_(http),
      target_(target),
      kind_(resource.kind()),
      options_(WriteOptions::of(http, target.query)),
      request_{.resource = resource,
               .key = {target.in_namespace ? target.info.namespace_ : "", target.name},
               .writer = {.manager = options_.manager,
                          .subresource = part_written_by(target.info.subresource),
                          .now = registry.now(),
                          .force = options_.force},
               .dry_run = options_.dry_run,
               .warnings = &warnings,
               .calls = &calls},
      admission_(registry, request_, target, options_) {}

Outcome WriteHandler::run() {
  const RequestInfo& info = target_.info;
  if (info.subresource == "binding" || request_.resource.collection == "bindings") return bind();
  if (info.subresource == "eviction") return evict();
  if (info.verb == "create") return create();
  if (info.verb == "update") return update();
  if (info.verb == "delete") return remove();
  if (info.verb == "deletecollection") return remove_collection();
  return media_type_of(http_) == apply_media_type ? apply() : patch();
}

std::string WriteHandler::judge_fields(const std::vector<std::string>& unknown,
                                       std::vector<std::string> repeats) const {
  std::vector<std::string> remarks = std::move(repeats);
  for (const std::string& path : unknown) {
    remarks.push_back("unknown field " + Refusal::quoted(path));
  }
  if (remarks.empty() || options_.validation == FieldValidation::ignore) return "";
  if (options_.validation == FieldValidation::strict) {
    return fmt::format("strict decoding error: {}", fmt::join(remarks, ", "));
  }
  std::ranges::move(remarks, std::back_inserter(*request_.warnings));
  return "";
}

Json WriteHandler::decoded_body(const Kind& kind) {
  RequestBody body;
  try {
    body = RequestBody::from(http_);
  } catch (const DecodeError& error) {
    throw unrecognized_as(kind, error.what());
  }
  check_stated_type(kind, body.value);
  const std::string problem = judge_fields(kind.decode(body.value), std::move(body.repeats));
  if (!problem.empty()) throw cannot_handle_as(kind, kind.resource().kind, problem);
  return std::move(body.value);
}

Json WriteHandler::patched(const Kind& kind, const Json& live) {
  const std::string type = media_type_of(http_);
  RequestBody patch = read_patch(http_.body, type);
  Json object;
  if (type == json_patch_media_type) {
    object = run_json_patch(live, patch.value);
  } else if (type == merge_patch_media_type) {
    object = apply_merge_patch(live, patch.value);
  } else {
    object = kind.strategic_merge(live, patch.value);
  }
  check_stated_type(kind, object);
  std::string problem;
  try {
    problem = judge_fields(kind.decode(object), std::move(patch.repeats));
  } catch (const Rejection& rejection) {
    problem = rejection.what();
  }
  if (problem.empty()) return object;
  // A real server quotes the whole object here, a Secret's data included.
  throw Refusal::invalid("", "", "", {Cause::invalid("patch", "", problem)});
}

void WriteHandler::check_uid(const Json& live, const Json& object) const {
  const std::string_view stated = MetadataView(object).uid();
  if (stated.empty() || stated == MetadataView(live).uid()) return;
  const ApiResource& api = kind_.resource();
  throw Refusal::conflict(
      api.group, api.plural, request_.key.name,
      fmt::format("StorageError: invalid object, Code: 4, Key: /registry/{}/{}, ResourceVersion: "
                  "0, AdditionalErrorMsg: Precondition failed: UID in precondition: {}, UID in "
                  "object meta: {}",
                  api.plural, request_.key.to_string(), stated, MetadataView(live).uid()));
}

Outcome WriteHandler::store_new(Json object) {
  return {.code = 201,
          .object = registry_.create(request_, admission_, std::move(object)),
          .as_stored = true};
}

Outcome WriteHandler::store_update(const Json& live, Json object) {
  return {.object = registry_.update(request_, admission_, live, std::move(object)),
          .as_stored = true};
}

Outcome WriteHandler::create() {
  Json object = decoded_body(kind_);
  kind_.record_update(nullptr, object, request_.writer);
  return store_new(std::move(object));
}

Outcome WriteHandler::update() {
  Json object = decoded_body(scaling() ? Kind::of_scales() : kind_);
  check_object_identity(request_, object);
  const Stored live = registry_.find(request_.resource, request_.key, request_.calls);
  if (!live) {
    if (!kind_.creates_on_update() || !target_.info.subresource.empty()) {
      throw Refusal::not_found(kind_.resource(), request_.key.name);
    }
    lookup::make(object, "metadata").erase("resourceVersion");
    kind_.record_update(nullptr, object, request_.writer);
    return store_new(std::move(object));
  }
  check_uid(*live, object);
  if (scaling()) return store_update(*live, kind_.update_scale(*live, object, request_.writer));
  kind_.record_update(live.get(), object, request_.writer);
  return store_update(*live, std::move(object));
}

Outcome WriteHandler::patch() {
  const std::string type = media_type_of(http_);
  const bool strategic = !kind_.is_custom();
  if (type != json_patch_media_type && type != merge_patch_media_type &&
      (type != strategic_patch_media_type || !strategic)) {
    throw Refusal::unsupported_media_type(fmt::format(
        "{}, {}, {}{}{}", json_patch_media_type, merge_patch_media_type, apply_media_type,
        strategic ? ", " : "", strategic ? strategic_patch_media_type : ""));
  }
  const Stored live = registry_.get(request_.resource, request_.key, request_.calls);
  if (scaling()) {
    const Json scale = patched(Kind::of_scales(), kind_.scale_or_blank(*live));
    check_object_identity(request_, scale);
    return store_update(*live, kind_.update_scale(*live, scale, request_.writer));
  }
  Json object = patched(kind_, *live);
  kind_.record_update(live.get(), object, request_.writer);
  return store_update(*live, std::move(object));
}

Outcome WriteHandler::apply() {
  RequestBody body = read_patch(http_.body, apply_media_type);
  if (const std::string problem = judge_fields({}, std::move(body.repeats)); !problem.empty()) {
    throw Refusal::bad_request("error strict decoding YAML: " + problem);
  }
  const Stored live = target_.info.subresource.empty()
                          ? registry_.find(request_.resource, request_.key, request_.calls)
                          : registry_.get(request_.resource, request_.key, request_.calls);
  if (scaling()) return store_update(*live, kind_.apply_scale(*live, body.value, request_.writer));
  Json object = kind_.apply(live.get(), body.value, request_.writer);
  if (live) return store_update(*live, std::move(object));

  if (const std::string_view uid = MetadataView(object).uid(); !uid.empty()) {
    throw Refusal::conflict(kind_.resource().group, kind_.resource().plural, request_.key.name,
                            fmt::format("uid mismatch: the provided object specified uid {}, and "
                                        "no existing object was found",
                                        uid));
  }
  check_object_identity(request_, object);
  lookup::make(object, "metadata").erase("resourceVersion");
  return store_new(std::move(object));
}

Outcome WriteHandler::remove() {
  const ServedResource& resource = request_.resource;
  const DeleteOptions& options = options_.deletion;
  const Removal removal = registry_.remove(request_, options, &admission_);
  if (resource.collection == "jobs.batch" && !options.propagation_policy &&
      !options.orphan_dependents) {
    request_.warnings->emplace_back(
        "child pods are preserved by default when jobs are deleted; set "
        "propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress "
        "this warning");
  }
  if (!removal.gone || deletion_returns_object(resource)) {
    const bool accepted = !removal.gone && !options.orphan_dependents.value_or(true);
    return {.code = accepted ? 202 : 200, .object = removal.object, .as_stored = true};
  }
  JsonObject details;
  details["name"] = request_.key.name;
  if (!resource.api.group.empty()) details["group"] = resource.api.group;
  details["kind"] = resource.api.plural;
  details["uid"] = MetadataView(*removal.object).uid();
  JsonObject status = success_status();
  status["details"] = std::move(details);
  return {.status = std::move(status)};
}

Outcome WriteHandler::remove_collection() {
  const ServedResource& resource = request_.resource;
  if (!doomed_) {
    doomed_ = Selection(target_, resource).list(registry_.store(), resource, *request_.calls);
  }
  for (; removed_ < doomed_->items.size(); ++removed_) {
    request_.key = MetadataView(*doomed_->items[removed_]).key();
    if (registry_.store().find(resource.collection, request_.key)) {
      registry_.remove(request_, options_.deletion, &admission_);
    }
  }
  return {.list = std::move(doomed_)};
}

Outcome WriteHandler::bind() {
  const Kind& kind = built_in_kind_named("v1", "Binding");
  Json binding = decoded_body(kind);
  admission_.admit_action(kind, binding);
  if (request_.key.name.empty()) request_.key.name = MetadataView(binding).name();
  check_object_identity(request_, binding);
  const std::string_view node = lookup::text(binding, "target", "name");
  if (node.empty()) throw Refusal::unexpected("target.name: Required value");

  const std::string& name = request_.key.name;
  const Stored pod = registry_.get(*registry_.catalog().storage_of("pods"), request_.key, nullptr);
  const auto refuse = [&](std::string_view why) {
    return Refusal::conflict("", "pods/binding", name, fmt::format("pod {} {}", name, why));
  };
  check_uid(*pod, binding);
  if (MetadataView(*pod).deleting()) throw refuse("is being deleted, cannot be assigned to a host");
  if (const auto assigned = lookup::text(*pod, "spec", "nodeName"); !assigned.empty()) {
    throw refuse("is already assigned to node " + Refusal::quoted(assigned));
  }
  if (request_.dry_run) return created_status();
  registry_.amend({"pods", request_.key}, request_.writer, [&](Json& object) {
    lookup::make(object, "spec")["nodeName"] = node;
    put_condition(object, {.type = "PodScheduled", .status = true}, request_.writer.now);
  });
  return created_status();
}

Outcome WriteHandler::evict() {
  const Kind& kind = built_in_kind_named("policy/v1", "Eviction");
  Json eviction = decoded_body(kind);
  admission_.admit_action(kind, eviction);
  if (MetadataView(eviction).name() != request_.key.name) {
    throw Refusal::bad_request("name in URL does not match name in Eviction object");
  }
  const auto options = from_json<DeleteOptions>(
      lookup::has(eviction, "deleteOptions") ? eviction.at("deleteOptions") : JsonObject());
  check_delete_options(options);
  if (!registry_.store().list("poddisruptionbudgets.policy", request_.key.namespace_).empty()) {
    registry_.notices().not_modelled("the enforcement of PodDisruptionBudgets", "pods/eviction");
  }
  request_.dry_run = request_.dry_run || !options.dry_run.empty();
  registry_.remove(request_, options, nullptr);
  return created_status();
}

}  // namespace kubeloop::fake::detail
