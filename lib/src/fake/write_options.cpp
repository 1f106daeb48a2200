#include "fake/write_options.hpp"

#include <algorithm>
#include <kubeloop/object/codec.hpp>

#include "fake/refusal.hpp"
#include "fake/request_body.hpp"

namespace kubeloop::fake::detail {
namespace {

constexpr std::size_t longest_manager = 128;

bool is_control_byte(char byte) { return static_cast<unsigned char>(byte) < 0x20 || byte == 0x7f; }

std::string manager_of_agent(std::string_view agent) {
  std::string manager(agent.substr(0, std::min(agent.find('/'), longest_manager)));
  std::erase_if(manager, is_control_byte);
  return manager;
}

void check_dry_run(const std::vector<std::string>& values, Causes& causes) {
  if (std::ranges::all_of(values, [](const std::string& value) { return value == "All"; })) return;
  causes.push_back(
      Cause::unsupported("dryRun", JsonArray(values.begin(), values.end()), JsonArray(1, "All")));
}

DeleteOptions delete_options_of(const HttpRequest& request, const Query& query) {
  DeleteOptions options;
  if (request.body.empty()) {
    options.grace_period_seconds = query.number("gracePeriodSeconds");
    options.orphan_dependents = query.flag("orphanDependents");
    if (const std::string* policy = query.find("propagationPolicy")) {
      options.propagation_policy = *policy;
    }
    options.dry_run = query.all("dryRun");
    return options;
  }
  try {
    Json body = RequestBody::from(request).value;
    // Every group has DeleteOptions.
    if (body.is_object()) body.get_object().erase("apiVersion");
    return from_json<DeleteOptions>(body);
  } catch (const DecodeError& error) {
    throw Refusal::bad_request(error.what());
  }
}

void check_field_manager(const HttpRequest& request, const Query& query, Causes& causes) {
  const std::string_view manager = query.text("fieldManager");
  if (request.method == HttpMethod::patch) {
    const bool applying = media_type_of(request) == apply_media_type;
    if (applying && manager.empty()) {
      causes.push_back(Cause::required("fieldManager", "is required for apply patch"));
    } else if (!applying && query.flag("force")) {
      causes.push_back(Cause::forbidden("force", "may not be specified for non-apply patch"));
    }
  }
  if (manager.size() > longest_manager) {
    causes.push_back(Cause::too_long("fieldManager", longest_manager));
  }
  if (std::ranges::any_of(manager, is_control_byte)) {
    causes.push_back(Cause::invalid("fieldManager", Json(manager), "invalid character"));
  }
}

std::string_view options_kind(HttpMethod method) {
  if (method == HttpMethod::post) return "CreateOptions";
  return method == HttpMethod::put ? "UpdateOptions" : "PatchOptions";
}

}  // namespace

void check_delete_options(const DeleteOptions& options) {
  Causes causes;
  if (const std::optional<std::string>& policy = options.propagation_policy) {
    if (options.orphan_dependents) {
      causes.push_back(
          Cause::invalid("propagationPolicy", Json(*policy),
                         "orphanDependents and deletionPropagation cannot be both set"));
    }
    if (*policy != "Foreground" && *policy != "Background" && *policy != "Orphan") {
      causes.push_back(Cause::unsupported("propagationPolicy", Json(*policy),
                                          {"Foreground", "Background", "Orphan", "nil"}));
    }
  }
  check_dry_run(options.dry_run, causes);
  if (!causes.empty()) throw Refusal::invalid("meta.k8s.io", "DeleteOptions", "", causes);
}

WriteOptions WriteOptions::of(const HttpRequest& request, const Query& query) {
  WriteOptions options{.agent = manager_of_agent(request.headers.get("User-Agent").value_or("")),
                       .manager = std::string(query.text("fieldManager"))};
  if (options.manager.empty()) options.manager = options.agent;
  if (request.method == HttpMethod::delete_) {
    options.deletion = delete_options_of(request, query);
    check_delete_options(options.deletion);
    options.dry_run = !options.deletion.dry_run.empty();
    return options;
  }

  Causes causes;
  check_field_manager(request, query, causes);
  check_dry_run(query.all("dryRun"), causes);
  options.dry_run = query.find("dryRun") != nullptr;
  options.force = query.flag("force").value_or(false);
  const std::string_view validation = query.text("fieldValidation");
  if (validation == "Ignore") {
    options.validation = FieldValidation::ignore;
  } else if (validation == "Strict") {
    options.validation = FieldValidation::strict;
  } else if (!validation.empty() && validation != "Warn") {
    causes.push_back(
        Cause::unsupported("fieldValidation", Json(validation), {"", "Ignore", "Strict", "Warn"}));
  }
  if (causes.empty()) return options;
  throw Refusal::invalid("meta.k8s.io", options_kind(request.method), "", causes);
}

}  // namespace kubeloop::fake::detail
