#include "webhook/webhook_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "object/names.hpp"

namespace kubeloop::detail {
namespace {

constexpr std::chrono::seconds longest_webhook_timeout{30};
constexpr std::array<std::string_view, 5> whole_object_subresources{
    "status", "ephemeralcontainers", "resize", "finalize", "approval"};

std::optional<std::string> webhook_options_problem(const AdmissionSpec& spec) {
  const WebhookOptions& options = spec.options;
  if (const auto problem = dns_label_problem(options.name); problem && !options.name.empty()) {
    return fmt::format("its name {} {}", quote(options.name), *problem);
  }
  if (options.timeout < std::chrono::seconds(1) || options.timeout > longest_webhook_timeout) {
    return "its timeout must be from 1 to 30 seconds";
  }
  if (options.reinvoke && !spec.mutating) return "only a defaulter can be reinvoked";
  for (const std::string& subresource : options.subresources) {
    if (std::ranges::count(whole_object_subresources, subresource) == 0) {
      return fmt::format("the subresource {} does not carry the whole object", quote(subresource));
    }
    if (!spec.on_write && !spec.on_update) return "subresources need on_write or on_update";
  }
  try {
    std::ignore = (options.namespace_selector & options.object_selector).to_label_selector();
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return std::nullopt;
}

std::optional<std::string> admission_hook_problem(const AdmissionHook& hook) {
  const ApiResource& resource = hook.resource;
  if (!hook.on_write && !hook.on_create && !hook.on_update && !hook.on_delete) {
    return "it has no handler";
  }
  if (auto problem = webhook_options_problem(hook)) return problem;
  if (dns_label_problem(resource.version) || dns_label_problem(to_lower(resource.kind)) ||
      dns_label_problem(resource.plural) || dns_subdomain_problem(hook.name)) {
    return "its resource needs a valid group, version, kind and plural";
  }
  if (resource.group == "admissionregistration.k8s.io") {
    return "an API server calls no webhook for the objects that configure admission";
  }
  return std::nullopt;
}

AdmissionHook name_admission_hook(AdmissionSpec spec) {
  const ApiResource& resource = spec.resource;
  const std::string suffix = spec.options.name.empty() ? "" : '-' + spec.options.name;
  std::string dashed_group = resource.group;
  std::ranges::replace(dashed_group, '.', '-');
  std::string name = fmt::format("{}{}.{}.{}", spec.mutating ? "default" : "validate", suffix,
                                 resource.plural, resource.group.empty() ? "core" : resource.group);
  std::string path = fmt::format("/{}-{}-{}-{}{}", spec.mutating ? "mutate" : "validate",
                                 dashed_group, resource.version, to_lower(resource.kind), suffix);
  return {std::move(spec), std::move(name), std::move(path)};
}

bool extend_conversion_route(const ConvertedKind& kind, const TypeTable* at, const TypeTable* to,
                             std::vector<const ConversionStep*>& route) {
  if (at == to) return true;
  for (const auto& step : kind.steps) {
    if (step->from != at || (!route.empty() && step->to == route.back()->from)) continue;
    route.push_back(step.get());
    if (extend_conversion_route(kind, step->to, to, route)) return true;
    route.pop_back();
  }
  return false;
}

}  // namespace

bool ConvertedKind::is(std::string_view group, std::string_view kind) const {
  return versions.front()->kind->group == group && versions.front()->kind->kind == kind;
}

const TypeTable* ConvertedKind::version(std::string_view api_version) const {
  const auto found = std::ranges::find_if(versions, [&](const TypeTable* table) {
    return resource_of(*table).api_version() == api_version;
  });
  return found == versions.end() ? nullptr : *found;
}

std::vector<const ConversionStep*> ConvertedKind::route(const TypeTable* from,
                                                        const TypeTable* to) const {
  std::vector<const ConversionStep*> found;
  extend_conversion_route(*this, from, to, found);
  return found;
}

void WebhookSet::add(AdmissionSpec spec) {
  AdmissionHook hook = name_admission_hook(std::move(spec));
  auto problem = admission_hook_problem(hook);
  for (const auto& other : admissions_) {
    if (other->name != hook.name && other->path != hook.path) continue;
    problem = "there is one already. Give each its own WebhookOptions::name";
  }
  if (problem) {
    throw InvalidArgument(fmt::format("cannot add a {} of {}: {}",
                                      hook.mutating ? "defaulter" : "validator",
                                      quote(hook.resource.qualified_plural()), *problem));
  }
  std::ranges::copy(hook.options.permissions, std::back_inserter(permissions_));
  admissions_.push_back(std::make_shared<const AdmissionHook>(std::move(hook)));
}

void WebhookSet::add(ConversionStep forth, ConversionStep back, const ConversionOptions& options) {
  const ApiResource first = resource_of(*forth.from);
  const ApiResource second = resource_of(*forth.to);
  const auto refuse = [&](std::string_view cause) {
    throw InvalidArgument(fmt::format("cannot add a conversion between {} {} and {} {}: {}",
                                      first.api_version(), first.kind, second.api_version(),
                                      second.kind, cause));
  };
  if (first.group != second.group || first.kind != second.kind || first.version == second.version) {
    refuse("they are not two versions of one kind");
  }
  if (!forth.call || !back.call) refuse("it needs a handler for each direction");

  auto kind = std::ranges::find_if(
      conversions_, [&](const ConvertedKind& known) { return known.is(first.group, first.kind); });
  if (kind == conversions_.end())
    kind = conversions_.insert(kind, ConvertedKind{.versions = {forth.from}});
  const bool knows_first = std::ranges::count(kind->versions, forth.from) > 0;
  const bool knows_second = std::ranges::count(kind->versions, forth.to) > 0;
  if (knows_first && knows_second) refuse("there is a way between them already");
  if (!knows_first && !knows_second) refuse("one of them must be in an earlier conversion");
  if (kind->version((knows_first ? second : first).api_version()) != nullptr) {
    refuse("an earlier conversion has another struct for the same version");
  }
  kind->versions.push_back(knows_first ? forth.to : forth.from);
  kind->steps.push_back(std::make_shared<const ConversionStep>(std::move(forth)));
  kind->steps.push_back(std::make_shared<const ConversionStep>(std::move(back)));
  std::ranges::copy(options.permissions, std::back_inserter(permissions_));
}

const ConvertedKind* WebhookSet::conversion_of(std::string_view group,
                                               std::string_view kind) const {
  const auto found = std::ranges::find_if(
      conversions_, [&](const ConvertedKind& known) { return known.is(group, kind); });
  return found == conversions_.end() ? nullptr : &*found;
}

}  // namespace kubeloop::detail
