#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/harness/test_cluster.hpp>

namespace kubeloop {

/// Which of Kubernetes' own controllers run beside the API server. There is never a kubelet.
enum class RealControllers : std::uint8_t {
  /// No controller runs, so children outlive their owners.
  none,
  /// The garbage collector and the namespace controller. It takes kube-controller-manager.
  garbage_collection,
  /// Those, the controllers of workloads and storage, and the scheduler, from kube-scheduler.
  workloads,
};

/// Which programs a RealCluster starts, and how its operator is set up.
struct RealClusterOptions {
  /// By default only etcd and kube-apiserver run.
  RealControllers controllers = RealControllers::none;
  /// Added to those of kube-apiserver, as "--feature-gates=..." might be.
  std::vector<std::string> apiserver_flags{};
  /// Folders with the programs, written as PATH is. Empty means KUBEBUILDER_ASSETS and then PATH.
  std::string programs{};
  /// `settle` fails after this long.
  Duration settle_limit = std::chrono::minutes(2);
  /// There is one replica, which serves no endpoints and needs no Lease.
  ManagerOptions manager{};
};

/// A program of the control plane was not found. A test may catch this in order to skip.
class MissingControlPlane : public Error {
 public:
  using Error::Error;
};

/// A real etcd and kube-apiserver of the test's own, on loopback, and an operator that has only the
/// permissions that it declares. No kubeconfig is read. Time is the system's.
///
/// Use it on one thread. Its programs are killed when it is destroyed, or when that thread dies.
class RealCluster final : public TestCluster {
 public:
  /// Returns when the server is ready. Throws MissingControlPlane, or with the log of a program
  /// that does not start.
  explicit RealCluster(const RealClusterOptions& options = {});
  ~RealCluster() override;

  /// An operator that reaches other clusters is refused with InvalidArgument when it is first run.
  void configure(std::function<void(Manager&)> configuration) override;

  /// Ends when the operator is idle and each of its caches equals a fresh list. It cannot know
  /// whether Kubernetes' controllers have more to do: wait for them with `eventually`.
  void settle() override;
  void advance(Duration duration) override;
  void run_a_while() override { settle(); }
  void restart() override;

  /// It is checked after each reconcile, and after each of the operator's writes and the test's.
  void always(std::string claim, std::function<bool()> holds) override;
  void expect(std::string_view claim, bool holds) override;

  [[nodiscard]] WallTime now() const override;
  [[nodiscard]] Client client() const override;
  /// An administrator's login, for a client on another loop.
  [[nodiscard]] ClusterConfig config() const;
  /// The same as a file, for kubectl or another program.
  [[nodiscard]] std::filesystem::path kubeconfig() const;

 private:
  void add_reconciler(std::function<void(Manager&)> configuration) override;
  void finish(Task<> task) override;
  fake::harness::DirectAccess& direct() override;
  void prepare(bool all_kinds) override;
  void before_change() override {}
  void after_change() override;

  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kubeloop
