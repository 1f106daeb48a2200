#pragma once

#include <kubeloop/loop/loop_thread.hpp>
#include <mutex>

#include "manager/caches.hpp"
#include "manager/leadership.hpp"
#include "manager/manager_core.hpp"

namespace kubeloop::detail {

class Endpoints;

/// Shows a running manager to the outside: it serves the endpoints and looks for blocked loops. For
/// that it has a thread of its own, and never waits for another loop.
class Observer {
 public:
  /// The manager's own check in /readyz.
  static constexpr const char* caches_check = "caches";

  Observer(const ManagerCore& core, Loop loop, const Caches& caches, const Leadership& leadership);
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

  /// After caches were opened. On the caches' loop.
  void note_caches();
  /// Throws Error if it cannot listen.
  void start();

 private:
  void check_caches() const;
  void refresh_metrics() const;
  [[nodiscard]] std::string controllers_page() const;
  [[nodiscard]] std::string caches_page() const;
  Task<> serve();
  Task<> look_for_blocks();

  const ManagerCore& core_;
  Loop loop_;
  const Caches& caches_;
  const Leadership& leadership_;
  mutable std::mutex mutex_;
  /// A copy, since the list itself belongs to the caches' loop.
  std::vector<Caches::Cache> known_caches_;
  std::shared_ptr<void> on_scrape_;
  std::optional<LoopThread> thread_;
  std::unique_ptr<Endpoints> endpoints_;
};

/// What the endpoints need in the cluster.
std::vector<Permission> permissions_for(const ObserveOptions& options);

/// `transport`, with its requests counted under the host of the URL `server`.
TransportFactory with_request_metrics(TransportFactory transport, Metrics metrics,
                                      const std::string& server);

}  // namespace kubeloop::detail
