#pragma once

#include <deque>
#include <kubeloop/cache/detail/informer_core.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/manager/manager.hpp>

namespace kubeloop::detail {

/// The informers of one run of a manager. Sources that ask for the same view share one.
class Caches {
 public:
  struct Cache {
    /// Its `namespaces` mean nothing here.
    ViewSpec view;
    std::string namespace_;
    /// A transform cannot be compared, so such a cache is its source's alone.
    std::string owner;
    std::shared_ptr<InformerCore> informer;
    /// Some source cannot do without the kind.
    bool required = false;

    /// As in `deployments.apps in "web"`.
    [[nodiscard]] std::string name() const;
    /// It has synced, or may go on without a kind that the server does not have.
    [[nodiscard]] bool is_ready() const;
  };

  /// `clients` are by cluster name.
  Caches(std::map<std::string, Client> clients, const ManagerOptions& options);

  void open(SourceSpec& source);
  /// Runs every cache, those opened later too, until it is cancelled.
  Task<> run();
  /// Logs what holds a cache up, and throws TimeoutError after `sync_timeout`.
  Task<> wait_until_ready(std::vector<std::shared_ptr<SourceSpec>> sources);

  [[nodiscard]] const std::deque<Cache>& all() const { return caches_; }
  [[nodiscard]] std::string problem_of(const Cache& cache) const;
  /// Every cache has applied all that its server has sent, and is listening for more.
  [[nodiscard]] bool are_current() const;

 private:
  Cache& cache_for(const SourceSpec& source, const std::string& namespace_name);
  Task<> start_each(TaskGroup& group);
  Task<> announce_sync(std::shared_ptr<InformerCore> informer);

  std::map<std::string, Client> clients_;
  const ManagerOptions& options_;
  std::deque<Cache> caches_;
  Signal opened_;
  Signal synced_;
};

}  // namespace kubeloop::detail
