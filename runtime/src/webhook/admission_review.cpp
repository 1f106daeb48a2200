#include "webhook/admission_review.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/patch.hpp>

#include "base/base64.hpp"
#include "base/quote.hpp"
#include "object/carry_changes.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

const Json& admission_member(const Json& request, std::string_view key) {
  const Json& member = lookup::at(request, key);
  if (!member.is_object()) throw DecodeError(fmt::format("request.{} must be an object", key));
  return member;
}

AdmissionOperation admission_operation(std::string_view name) {
  if (name == "CREATE") return AdmissionOperation::create;
  if (name == "UPDATE") return AdmissionOperation::update;
  if (name == "DELETE") return AdmissionOperation::delete_;
  throw DecodeError("request.operation must be CREATE, UPDATE or DELETE");
}

AdmissionRequest read_admission_request(const ApiResource& resource, const Json& request) {
  const Json& kind = admission_member(request, "kind");
  if (lookup::text(kind, "group") != resource.group ||
      lookup::text(kind, "kind") != resource.kind ||
      lookup::text(kind, "version") != resource.version) {
    throw DecodeError(fmt::format("request.kind must be {} {}, which this webhook is for",
                                  resource.api_version(), resource.kind));
  }
  AdmissionRequest read{.operation = admission_operation(lookup::text(request, "operation")),
                        .subresource = std::string(lookup::text(request, "subResource"))};
  read.key.name = lookup::text(request, "name");
  // A request for a Namespace names it twice.
  if (resource.scope == Scope::namespaced) read.key.namespace_ = lookup::text(request, "namespace");
  read.user = from_json<api::authentication::v1::UserInfo>(lookup::at(request, "userInfo"));
  read.dry_run = lookup::flag(request, "dryRun");
  return read;
}

bool is_same_but_for(const JsonObject& one, const JsonObject& other,
                     std::initializer_list<std::string_view> keys) {
  const auto is_within = [keys](const JsonObject& part, const JsonObject& whole) {
    return std::ranges::all_of(part, [&](const auto& member) {
      if (std::ranges::count(keys, std::string_view(member.key())) > 0) return true;
      const Json* twin = whole.if_contains(member.key());
      return twin != nullptr && *twin == member.value();
    });
  };
  return is_within(one, other) && is_within(other, one);
}

bool only_releases_finalizers(const Json& stored, const Json& object) {
  // A server lets nobody add a finalizer to a deleted object.
  return lookup::has(stored, "metadata", "deletionTimestamp") &&
         is_same_but_for(stored.get_object(), object.get_object(), {"metadata"}) &&
         is_same_but_for(lookup::members(stored, "metadata"), lookup::members(object, "metadata"),
                         {"finalizers", "managedFields"});
}

Status invalid_object_status(const ApiResource& resource, const std::string& name,
                             std::vector<StatusCause> causes) {
  std::string list;
  for (const StatusCause& cause : causes) {
    list += fmt::format("{}{}: {}", list.empty() ? "" : ", ", cause.field, cause.message);
  }
  return {.message = fmt::format("{} {} is invalid: {}", resource.kind, quote(name),
                                 causes.size() > 1 ? '[' + list + ']' : list),
          .reason = "Invalid",
          .details = StatusDetails{.name = name,
                                   .group = resource.group,
                                   .kind = resource.kind,
                                   .causes = std::move(causes)},
          .code = 422};
}

/// One request's way through a webhook's handlers.
class AdmissionRun {
 public:
  AdmissionRun(const AdmissionHook& hook, ReviewDocument& review, Admission& admission)
      : hook_(hook), review_(review), admission_(admission) {
    Json& request = review.json().at("request");
    const AdmissionOperation operation = admission.request().operation;
    sent_ = &admission_member(request,
                              operation == AdmissionOperation::delete_ ? "oldObject" : "object");
    if (operation == AdmissionOperation::create) {
      calls_ = {&hook.on_write, &hook.on_create};
    } else if (operation == AdmissionOperation::delete_) {
      calls_ = {&hook.on_delete};
    } else {
      const Json& stored = admission_member(request, "oldObject");
      if (hook.on_write && !only_releases_finalizers(stored, *sent_)) calls_ = {&hook.on_write};
      calls_.push_back(&hook.on_update);
      // Unless a handler wants it, a stored object that does not fit must not bar its own repair.
      if (hook.on_update) {
        stored_json_ = &stored;
      } else {
        request.at("oldObject") = nullptr;
      }
    }
    std::erase_if(calls_, [](const AdmissionSpec::Call* call) { return !*call; });
  }

  Task<ReviewAnswer> answer() {
    if (calls_.empty()) co_return allowed();
    try {
      object_ = review_.decode(*hook_.table, *sent_);
      if (stored_json_ != nullptr) stored_ = review_.decode(*hook_.table, *stored_json_);
    } catch (const DecodeError& error) {
      const std::string message = fmt::format("the webhook cannot read the {}object: {}",
                                              object_ ? "stored " : "", error.what());
      admission_.log().warning(message);
      co_return failed({.message = message, .reason = "BadRequest", .code = 400});
    }
    try {
      co_return co_await with_timeout(handler_time(hook_.options.timeout), call_handlers());
    } catch (const Denial& denial) {
      co_return forbidden(denial.what());
    } catch (...) {
      const bool secret = hook_.resource.qualified_plural() == "secrets";
      co_return failed(
          {.message = report_handler_failure(std::current_exception(), admission_.log(), secret),
           .reason = "InternalError",
           .code = 500});
    }
  }

 private:
  Task<ReviewAnswer> call_handlers() {
    std::vector<StatusCause> causes;
    for (const AdmissionSpec::Call* call : calls_) {
      const Verdict verdict = co_await (*call)(stored_.get(), object_.get(), admission_);
      if (!verdict.denial().empty()) co_return forbidden(verdict.denial());
      std::ranges::copy(verdict.errors().causes(), std::back_inserter(causes));
    }
    if (causes.empty()) co_return hook_.mutating ? patched() : allowed();
    co_return denied(
        invalid_object_status(hook_.resource, admission_.request().key.name, std::move(causes)));
  }

  static ReviewAnswer allowed() {
    ReviewAnswer answer{.outcome = "allowed"};
    answer.response["allowed"] = true;
    return answer;
  }

  [[nodiscard]] ReviewAnswer patched() const {
    ReviewAnswer answer = allowed();
    const std::shared_ptr<void> before = hook_.table->make();
    decode_json(*hook_.table, *sent_, before.get());
    const Json patch =
        make_json_patch(*sent_, carry_changes(*hook_.table, *sent_, before.get(), object_.get()));
    if (patch.as_array().empty()) return answer;
    answer.outcome = "patched";
    answer.response["patchType"] = "JSONPatch";
    answer.response["patch"] = encode_base64(write_json(patch));
    return answer;
  }

  static ReviewAnswer denied(Status status) {
    status.status = "Failure";
    ReviewAnswer answer{.outcome = "denied"};
    answer.response["allowed"] = false;
    answer.response["status"] = to_json(status);
    return answer;
  }

  static ReviewAnswer forbidden(std::string message) {
    return denied({.message = std::move(message), .reason = "Forbidden", .code = 403});
  }

  /// A denial would hold even where failures are to be ignored.
  [[nodiscard]] ReviewAnswer failed(const Status& status) const {
    ReviewAnswer answer = denied(status);
    answer.outcome = "failed";
    if (hook_.options.failure_policy == FailurePolicy::ignore) answer.error = status.message;
    return answer;
  }

  const AdmissionHook& hook_;
  ReviewDocument& review_;
  Admission& admission_;
  std::vector<const AdmissionSpec::Call*> calls_;
  const Json* sent_ = nullptr;
  const Json* stored_json_ = nullptr;
  std::shared_ptr<void> object_;
  std::shared_ptr<void> stored_;
};

}  // namespace

Task<Verdict> verdict_of(Task<> defaulting) {
  co_await std::move(defaulting);
  co_return Verdict::allow();
}

Task<ReviewAnswer> review_admission(const AdmissionHook& hook, ReviewDocument& review,
                                    const ReviewTools& tools) {
  const Json& request = review.json().at("request");
  const AdmissionRequest read = read_admission_request(hook.resource, request);
  const bool may_write = hook.options.side_effects && !read.dry_run;
  Admission admission(read, may_write ? tools.writer : tools.reader,
                      tools.log.with({{"operation", lookup::text(request, "operation")},
                                      {"key", read.key.to_string()},
                                      {"user", read.user.username}}));
  AdmissionRun run(hook, review, admission);
  ReviewAnswer answer = co_await run.answer();
  admission.log().debug("reviewed", {{"outcome", answer.outcome}});
  if (admission.warnings().empty()) co_return answer;
  JsonArray& warnings = answer.response["warnings"].emplace_array();
  // A server drops a warning with a control character.
  for (const std::string& text : admission.warnings()) warnings.emplace_back(printable(text));
  co_return answer;
}

}  // namespace kubeloop::detail
