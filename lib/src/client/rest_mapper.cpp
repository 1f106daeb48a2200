#include <fmt/core.h>

#include <kubeloop/client/rest_mapper.hpp>

#include "base/quote.hpp"

namespace kubeloop {
namespace {

[[noreturn]] void throw_unknown_resource(const ServerResources& served, const std::string& what,
                                         const std::string& hint) {
  std::string message = fmt::format("the server has no {}. {}", what, hint);
  for (const DiscoveryFailure& failure : served.failures) {
    message += fmt::format(". It may be in {}, which could not be listed: {}",
                           detail::printable(failure.api_version), failure.reason);
  }
  throw UnknownResourceError(message);
}

Task<ApiResource> map_resource_name(Discovery discovery, std::string name) {
  Ref<ServerResources> served = co_await discovery.resources();
  if (served->find(name) == nullptr) served = co_await discovery.refresh();
  if (const auto* found = served->find(name)) co_return found->resource;
  throw_unknown_resource(*served, "resource " + detail::quote(name),
                         "Check the spelling, or install its CRD");
}

Task<ApiResource> map_resource_kind(Discovery discovery, std::string api_version,
                                    std::string kind) {
  Ref<ServerResources> served = co_await discovery.resources();
  if (served->find(api_version, kind) == nullptr) served = co_await discovery.refresh();
  if (const auto* found = served->find(api_version, kind)) co_return found->resource;
  const DiscoveredResource* near = served->find(kind + '.' + std::string(group_of(api_version)));
  if (near == nullptr) near = served->find(kind);
  throw_unknown_resource(
      *served, fmt::format("kind {} in {}", detail::quote(kind), detail::quote(api_version)),
      near == nullptr ? "Check the spelling, or install its CRD"
                      : fmt::format("It has {} in {}", detail::quote(near->resource.kind),
                                    detail::quote(near->resource.api_version())));
}

std::vector<ApiResource> category_members(const ServerResources& served, const std::string& name) {
  std::vector<ApiResource> members;
  for (const DiscoveredResource& each : served.preferred()) {
    if (std::ranges::count(each.categories, name) > 0) members.push_back(each.resource);
  }
  return members;
}

Task<std::vector<ApiResource>> map_category(Discovery discovery, std::string name) {
  Ref<ServerResources> served = co_await discovery.resources();
  if (category_members(*served, name).empty()) served = co_await discovery.refresh();
  if (auto members = category_members(*served, name); !members.empty()) co_return members;
  throw_unknown_resource(*served, "category " + detail::quote(name), "Check the spelling");
}

}  // namespace

Task<ApiResource> RestMapper::resource_named(std::string name) const {
  return map_resource_name(discovery_, std::move(name));
}

Task<ApiResource> RestMapper::resource_of_kind(std::string api_version, std::string kind) const {
  return map_resource_kind(discovery_, std::move(api_version), std::move(kind));
}

Task<std::vector<ApiResource>> RestMapper::category(std::string name) const {
  return map_category(discovery_, std::move(name));
}

}  // namespace kubeloop
