#include <cstdlib>
#include <kubeloop/api/apiextensions/v1.hpp>
#include <kubeloop/harness/real_cluster.hpp>

#include "harness/real/real_operator.hpp"

namespace kubeloop {
namespace {

/// How long one loop waits for work before the other is looked at.
constexpr Duration real_turn = std::chrono::milliseconds(1);

std::string real_program_folders(const RealClusterOptions& options) {
  if (!options.programs.empty()) return options.programs;
  std::string folders;
  for (const char* variable : {"KUBEBUILDER_ASSETS", "PATH"}) {
    if (const char* value = std::getenv(variable)) folders.append(value).append(":");
  }
  return folders;
}

}  // namespace

class RealCluster::State {
 public:
  explicit State(const RealClusterOptions& options)
      : plane(real_program_folders(options), options.apiserver_flags),
        access(plane.admin_config()),
        process(options.manager, plane, access),
        controllers_(options.controllers),
        settle_limit_(options.settle_limit) {
    // So that what is missing is missed now.
    if (controllers_ != RealControllers::none)
      std::ignore = plane.program("kube-controller-manager");
    if (controllers_ == RealControllers::workloads) std::ignore = plane.program("kube-scheduler");
  }

  [[nodiscard]] TimePoint now() { return access.hand().loop().now(); }

  /// Comes before each run of the operator.
  void begin() {
    process.install();
    if (controllers_ != RealControllers::none) {
      // A garbage collector that runs already would take up to 30 s to learn of a new kind.
      const ApiResource crds = resource_of<api::apiextensions::v1::CustomResourceDefinition>();
      const std::size_t kinds = access.run(access.client().metadata(crds).list()).items.size();
      if (std::exchange(kinds_known_, kinds) != kinds) {
        plane.start_controllers(controllers_ == RealControllers::workloads);
      }
    }
    plane.check_alive();
  }

  /// False if neither loop had work.
  bool step() {
    const bool served = access.hand().step();
    const bool worked = process.step(served ? Duration::zero() : real_turn);
    check(process.take_activity());
    return served || worked;
  }

  void settle() {
    begin();
    const TimePoint deadline = now() + settle_limit_;
    std::optional<std::string> lagging;
    for (TimePoint next_look = now(); now() < deadline;) {
      if (step() || !process.is_idle() || now() < next_look) continue;
      // The operator stands still meanwhile, so it has seen all that these lists show.
      lagging = process.lagging_cache();
      if (!lagging) return;
      next_look = now() + std::chrono::milliseconds(20);
    }
    plane.check_alive();
    std::string message = "the operator does not settle.";
    if (lagging) message += " Its cache of " + *lagging + " keeps changing.";
    if (!process.last_error().empty())
      message += " Its last failure was on " + process.last_error();
    fail(message);
  }

  void check(bool invariants_too) {
    if (const auto violation = process.take_violation()) fail(*violation);
    if (!invariants_too) return;
    for (const auto& [claim, holds] : invariants) {
      if (!holds()) fail("this stopped holding: " + claim);
    }
  }

  [[noreturn]] void fail(const std::string& message) {
    process.stop();
    throw fake::TestFailure(message);
  }

  detail::LocalControlPlane plane;
  detail::RealAccess access;
  detail::RealOperator process;
  std::vector<std::pair<std::string, std::function<bool()>>> invariants;
  bool may_have_new_webhooks = false;

 private:
  RealControllers controllers_;
  Duration settle_limit_;
  /// How many CRDs there were when the controllers last started.
  std::optional<std::size_t> kinds_known_;
};

RealCluster::RealCluster(const RealClusterOptions& options)
    : state_(std::make_unique<State>(options)) {}

RealCluster::~RealCluster() = default;

void RealCluster::configure(std::function<void(Manager&)> configuration) {
  state_->process.configure(std::move(configuration));
  state_->may_have_new_webhooks = true;
}

void RealCluster::add_reconciler(std::function<void(Manager&)> configuration) {
  state_->process.configure(std::move(configuration));
}

void RealCluster::settle() { state_->settle(); }

void RealCluster::advance(Duration duration) {
  state_->begin();
  for (const TimePoint end = state_->access.hand().loop().after(duration); state_->now() < end;) {
    state_->step();
  }
}

void RealCluster::restart() { state_->process.stop(); }

void RealCluster::finish(Task<> task) {
  state_->begin();
  detail::HandLoop& hand = state_->access.hand();
  std::exception_ptr failure;
  const TaskHandle running = hand.spawn(std::move(task), failure);
  try {
    while (!running.done()) state_->step();
  } catch (...) {
    hand.end(running);
    throw;
  }
  if (failure) std::rethrow_exception(failure);
}

void RealCluster::always(std::string claim, std::function<bool()> holds) {
  state_->invariants.emplace_back(std::move(claim), std::move(holds));
  state_->check(true);
}

void RealCluster::expect(std::string_view claim, bool holds) {
  if (!holds) state_->fail("this does not hold: " + std::string(claim));
}

WallTime RealCluster::now() const { return state_->access.hand().loop().wall_time(); }

Client RealCluster::client() const { return state_->access.client(); }

ClusterConfig RealCluster::config() const { return state_->plane.admin_config(); }

std::filesystem::path RealCluster::kubeconfig() const { return state_->plane.kubeconfig(); }

fake::harness::DirectAccess& RealCluster::direct() { return state_->access.direct(); }

void RealCluster::prepare(bool all_kinds) {
  if (std::exchange(state_->may_have_new_webhooks, false) || all_kinds) state_->process.install();
}

void RealCluster::after_change() { state_->check(true); }

}  // namespace kubeloop
