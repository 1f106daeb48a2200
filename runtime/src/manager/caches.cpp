#include "manager/caches.hpp"

#include <algorithm>
#include <kubeloop/object/duration_text.hpp>

#include "base/quote.hpp"
#include "manager/sync_problem.hpp"

namespace kubeloop::detail {
namespace {

constexpr Duration sync_check_interval = std::chrono::milliseconds(200);

bool uses_cache(const SourceSpec& source, const Caches::Cache& cache) {
  return std::ranges::any_of(source.caches,
                             [&](const auto& used) { return used.informer == cache.informer; });
}

}  // namespace

std::string Caches::Cache::name() const {
  return informer->describe() + (view.cluster.empty() ? "" : " of cluster " + quote(view.cluster));
}

bool Caches::Cache::is_ready() const {
  return informer->has_synced() || (!required && is_kind_missing(informer->last_error()));
}

Caches::Caches(std::map<std::string, Client> clients, const ManagerOptions& options)
    : clients_(std::move(clients)), options_(options) {}

Caches::Cache& Caches::cache_for(const SourceSpec& source, const std::string& namespace_name) {
  const ViewSpec& view = source.view;
  const std::string owner = view.transform ? source.id : "";
  for (Cache& cache : caches_) {
    const ViewSpec& held = cache.view;
    if (held.table == view.table && held.resource == view.resource &&
        held.cluster == view.cluster && held.labels == view.labels && held.fields == view.fields &&
        cache.namespace_ == namespace_name && cache.owner == owner) {
      return cache;
    }
  }
  const auto client = clients_.find(view.cluster);
  if (client == clients_.end()) {
    throw InvalidArgument("a view of " + view.resource.qualified_plural() + " names the cluster " +
                          quote(view.cluster) + ". Add it with Manager::add_cluster.");
  }
  // Spread out, so that all kinds do not resync at once.
  const Duration resync = client->second.loop().jitter(options_.resync, 0.1);
  auto informer = std::make_shared<InformerCore>(
      ResourceAccess(client->second, view.resource, *view.table, namespace_name),
      InformerOptions{
          .labels = view.labels, .fields = view.fields, .resync = resync, .decoded_budget = 0},
      view.transform ? RawTransform([view](void* object) { trim(view, object); }) : nullptr);
  opened_.notify_all();
  return caches_.emplace_back(Cache{view, namespace_name, owner, std::move(informer)});
}

void Caches::open(SourceSpec& source) {
  std::vector<std::string> namespaces = namespaces_of(source.view, options_.namespaces);
  if (namespaces.empty()) namespaces.emplace_back();
  // Each namespace has a cache of its own, and a share of the budget.
  std::size_t budget = source.view.decoded_budget.value_or(options_.decoded_budget);
  if (budget != unlimited_budget) budget /= namespaces.size();
  for (const std::string& namespace_name : namespaces) {
    Cache& cache = cache_for(source, namespace_name);
    cache.informer->raise_budget(budget);
    cache.required = cache.required || !source.view.optional;
    for (const IndexSpec& index : source.indexes) {
      // Each loop of a controller declares the same ones.
      EntryStore& store = *cache.informer->store();
      if (!store.has_index(index.name)) store.add_index(index.name, index.values);
    }
    source.caches.push_back({namespace_name, cache.informer});
  }
}

Task<> Caches::run() {
  return with_task_group([this](TaskGroup& group) { return start_each(group); });
}

Task<> Caches::start_each(TaskGroup& group) {
  for (std::size_t started = 0;; ++started) {
    while (started == caches_.size()) co_await opened_.wait();
    group.spawn(caches_[started].informer->run());
    group.spawn(announce_sync(caches_[started].informer));
  }
}

Task<> Caches::announce_sync(std::shared_ptr<InformerCore> informer) {
  co_await informer->wait_for_sync();
  synced_.notify_all();
}

std::string Caches::problem_of(const Cache& cache) const {
  return explain_sync_problem(cache.informer->last_error(), cache.view.resource, cache.namespace_,
                              options_.name);
}

Task<> Caches::wait_until_ready(std::vector<std::shared_ptr<SourceSpec>> sources) {
  const Loop loop = co_await this_loop();
  const TimePoint deadline = loop.after(options_.sync_timeout);
  std::map<std::string, std::string> reported;
  while (true) {
    std::string waiting;
    for (const Cache& cache : caches_) {
      const auto uses = [&cache](const auto& source) { return uses_cache(*source, cache); };
      if (cache.is_ready() || std::ranges::none_of(sources, uses)) continue;
      const std::string problem = problem_of(cache);
      waiting += "; " + cache.name() + ": " + problem;
      if (cache.informer->last_error() &&
          std::exchange(reported[cache.name()], problem) != problem) {
        options_.log.error("a cache cannot sync", {{"cache", cache.name()}, {"problem", problem}});
      }
    }
    if (waiting.empty()) co_return;
    if (loop.now() >= deadline) {
      throw TimeoutError("not every cache synced within " + format_duration(options_.sync_timeout) +
                         waiting);
    }
    co_await synced_.wait_until(loop.after(sync_check_interval));
  }
}

bool Caches::are_current() const {
  return std::ranges::all_of(caches_, [](const Cache& cache) {
    return cache.informer->is_current() ||
           (!cache.required && is_kind_missing(cache.informer->last_error()));
  });
}

}  // namespace kubeloop::detail
