#include <kubeloop/client/server_resources.hpp>
#include <set>

#include "base/ascii.hpp"

namespace kubeloop {
namespace {

/// The first resource that `in_scope` accepts and that is called `word`. A resource's own name
/// beats another's short name, so that a new CRD cannot take a name over.
template <class InScope>
const DiscoveredResource* resource_called(const std::vector<DiscoveredResource>& resources,
                                          const std::string& word, InScope in_scope) {
  const DiscoveredResource* by_short_name = nullptr;
  const DiscoveredResource* by_kind = nullptr;
  for (const DiscoveredResource& each : resources) {
    if (!in_scope(each.resource)) continue;
    if (each.resource.plural == word || each.singular == word) return &each;
    if (by_short_name == nullptr && std::ranges::count(each.short_names, word) > 0) {
      by_short_name = &each;
    }
    if (by_kind == nullptr && detail::equal_ignoring_case(each.resource.kind, word))
      by_kind = &each;
  }
  return by_short_name != nullptr ? by_short_name : by_kind;
}

}  // namespace

std::vector<DiscoveredResource> ServerResources::preferred() const {
  std::vector<DiscoveredResource> chosen;
  std::set<std::string> seen;
  for (const DiscoveredResource& each : resources) {
    if (seen.insert(each.resource.qualified_plural()).second) chosen.push_back(each);
  }
  return chosen;
}

const DiscoveredResource* ServerResources::find(std::string_view name) const {
  const std::size_t dot = name.find('.');
  const std::string word = detail::to_lower(name.substr(0, dot));
  const std::string rest =
      dot == std::string_view::npos ? "" : detail::to_lower(name.substr(dot + 1));

  const auto is_version_and_group = [&](const ApiResource& resource) {
    return rest == resource.version + '.' + resource.group;
  };
  const auto is_group = [&](const ApiResource& resource) { return resource.group == rest; };
  const auto starts_group = [&](const ApiResource& resource) {
    return resource.group.starts_with(rest);
  };
  if (!rest.empty()) {
    if (const auto* found = resource_called(resources, word, is_version_and_group)) return found;
    if (const auto* found = resource_called(resources, word, is_group)) return found;
  }
  return resource_called(resources, word, starts_group);
}

const DiscoveredResource* ServerResources::find(std::string_view api_version,
                                                std::string_view kind) const {
  const auto found = std::ranges::find_if(resources, [&](const DiscoveredResource& each) {
    return each.resource.kind == kind && each.resource.api_version() == api_version;
  });
  return found == resources.end() ? nullptr : &*found;
}

}  // namespace kubeloop
