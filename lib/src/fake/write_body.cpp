#include "fake/write_body.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <kubeloop/object/patch.hpp>

#include "fake/object_view.hpp"
#include "fake/refusal.hpp"
#include "fake/request_body.hpp"

namespace kubeloop::fake::detail {
namespace {

constexpr std::string_view json_patch_media_type = "application/json-patch+json";
constexpr std::string_view merge_patch_media_type = "application/merge-patch+json";
constexpr std::string_view strategic_patch_media_type = "application/strategic-merge-patch+json";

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

}  // namespace

std::string WriteBody::judge_fields(const std::vector<std::string>& unknown,
                                    std::vector<std::string> repeats) {
  std::vector<std::string> remarks = std::move(repeats);
  for (const std::string& path : unknown) {
    remarks.push_back("unknown field " + Refusal::quoted(path));
  }
  if (remarks.empty() || validation_ == FieldValidation::ignore) return "";
  if (validation_ == FieldValidation::strict) {
    return fmt::format("strict decoding error: {}", fmt::join(remarks, ", "));
  }
  std::ranges::move(remarks, std::back_inserter(warnings_));
  return "";
}

Json WriteBody::object(const Kind& kind) {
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

Json WriteBody::patched(const Kind& kind, const Json& live) {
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

void WriteBody::check_patch_type(const Kind& kind) const {
  const std::string type = media_type_of(http_);
  const bool strategic = !kind.is_custom();
  if (type != json_patch_media_type && type != merge_patch_media_type &&
      (type != strategic_patch_media_type || !strategic)) {
    throw Refusal::unsupported_media_type(fmt::format(
        "{}, {}, {}{}{}", json_patch_media_type, merge_patch_media_type, apply_media_type,
        strategic ? ", " : "", strategic ? strategic_patch_media_type : ""));
  }
}

Json WriteBody::configuration() {
  RequestBody body = read_patch(http_.body, apply_media_type);
  if (const std::string problem = judge_fields({}, std::move(body.repeats)); !problem.empty()) {
    throw Refusal::bad_request("error strict decoding YAML: " + problem);
  }
  return std::move(body.value);
}

}  // namespace kubeloop::fake::detail
