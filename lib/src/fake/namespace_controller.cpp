#include "fake/namespace_controller.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fake/object_view.hpp"

namespace kubeloop::fake::detail {
namespace {

/// What a namespace still holds, worded for its conditions.
struct NamespaceLeftovers {
  std::vector<std::string> resources{};
  std::vector<std::string> finalizers{};
};

NamespaceLeftovers find_leftovers(const Store& store, const std::string& name,
                                  const std::vector<std::string>& collections) {
  NamespaceLeftovers leftovers;
  std::map<std::string, int> holders;
  for (const std::string& collection : collections) {
    const std::vector<Stored> objects = store.list(collection, name);
    if (objects.empty()) continue;
    const bool core = collection.find('.') == std::string::npos;
    leftovers.resources.push_back(
        fmt::format("{}{} has {} resource instances", collection, core ? "." : "", objects.size()));
    for (const Stored& object : objects) {
      for (const Json& finalizer : MetadataView(*object).finalizers()) {
        ++holders[std::string(lookup::text(finalizer))];
      }
    }
  }
  for (const auto& [finalizer, count] : holders) {
    leftovers.finalizers.push_back(fmt::format("{} in {} resource instances", finalizer, count));
  }
  return leftovers;
}

void report_leftovers(Json& object, const NamespaceLeftovers& leftovers, Time now) {
  const auto put = [&](const StatusCondition& condition) { put_condition(object, condition, now); };
  put({"NamespaceDeletionDiscoveryFailure", false, "ResourcesDiscovered",
       "All resources successfully discovered"});
  put({"NamespaceDeletionGroupVersionParsingFailure", false, "ParsedGroupVersions",
       "All legacy kube types successfully parsed"});
  put({"NamespaceDeletionContentFailure", false, "ContentDeleted",
       "All content successfully deleted, may be waiting on finalization"});
  if (leftovers.resources.empty()) {
    put({"NamespaceContentRemaining", false, "ContentRemoved", "All content successfully removed"});
  } else {
    put({"NamespaceContentRemaining", true, "SomeResourcesRemain",
         fmt::format("Some resources are remaining: {}", fmt::join(leftovers.resources, ", "))});
  }
  if (leftovers.finalizers.empty()) {
    put({"NamespaceFinalizersRemaining", false, "ContentHasNoFinalizers",
         "All content-preserving finalizers finished"});
  } else {
    put({"NamespaceFinalizersRemaining", true, "SomeFinalizersRemain",
         fmt::format("Some content in the namespace has finalizers remaining: {}",
                     fmt::join(leftovers.finalizers, ", "))});
  }
}

}  // namespace

bool NamespaceController::is_terminating(const std::string& name) const {
  const Stored object = registry_.store().find(namespace_collection, {.name = name});
  return MetadataView(object.get()).deleting() &&
         !lookup::items(*object, "spec", "finalizers").empty();
}

void NamespaceController::notice(const Revision& revision) {
  const Address& address = revision.address;
  const std::string& name =
      address.collection == namespace_collection ? address.key.name : address.key.namespace_;
  if (is_terminating(name)) pending_.insert(name);
}

void NamespaceController::delete_contents(const std::string& name, const std::string& collection) {
  for (const Stored& object : registry_.store().list(collection, name)) {
    const MetadataView metadata(*object);
    // Deleting again in the background takes back a wish to orphan or to wait.
    registry_.dispose({collection, metadata.key()}, controller_manager, "Background");
  }
}

bool NamespaceController::step() {
  if (pending_.empty()) return false;
  const std::string name = std::move(pending_.extract(pending_.begin()).value());
  if (!is_terminating(name)) return true;

  // Nothing else goes while a Pod is left, since a Pod may depend on it.
  const Store& store = registry_.store();
  std::vector<std::string> collections{"pods"};
  delete_contents(name, "pods");
  if (store.list("pods", name).empty()) {
    collections = store.collections();
    std::erase_if(collections, [this](const std::string& collection) {
      return !registry_.catalog().storage_of(collection);
    });
    for (const std::string& collection : collections) delete_contents(name, collection);
  }

  const NamespaceLeftovers leftovers = find_leftovers(store, name, collections);
  const Address address{std::string(namespace_collection), {.name = name}};
  const Time now = registry_.now();
  registry_.amend(address, {.manager = controller_manager, .subresource = "status", .now = now},
                  [&](Json& object) { report_leftovers(object, leftovers, now); });
  if (!leftovers.resources.empty()) return true;
  registry_.amend(
      address, {.manager = controller_manager, .subresource = "finalize", .now = now},
      [](Json& object) { set_finalizer(lookup::make(object, "spec"), "kubernetes", false); });
  return true;
}

}  // namespace kubeloop::fake::detail
