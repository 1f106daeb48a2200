#include "manager/leadership.hpp"

#include <kubeloop/loop/blocking.hpp>
#include <kubeloop/loop/timeout.hpp>

#include "loop/children.hpp"
#include "loop/loop_service.hpp"

namespace kubeloop::detail {
namespace {

Task<> run_as_only_child(std::shared_ptr<Children> children, Task<> task) {
  children->spawn(std::move(task));
  co_await children->join(Children::OnCancel::pass_on);
}

Task<> end_election(Children& election) {
  election.cancel();
  co_await election.join(Children::OnCancel::ignore);
}

}  // namespace

LeaderElectionOptions election_of(const ManagerOptions& options) {
  LeaderElectionOptions election = options.election;
  if (election.name.empty()) {
    // Operators that all kept the default name would take turns with each other.
    if (options.name == ManagerOptions().name) {
      throw InvalidArgument(
          "cannot elect a leader: the Lease needs a name. Set ManagerOptions::name or "
          "election.name, or pass --leader-election-id");
    }
    election.name = options.name;
  }
  check_election_options(election);
  return election;
}

std::vector<Permission> election_permissions(const ManagerOptions& options) {
  if (!options.leader_elect) return {};
  const LeaderElectionOptions election = election_of(options);
  // RBAC cannot limit a create to one name.
  Permission create{.group = "coordination.k8s.io",
                    .resource = "leases",
                    .verbs = {"create"},
                    .own_namespace = election.namespace_.empty()};
  if (!create.own_namespace) create.namespaces = {election.namespace_};
  Permission use = create;
  use.verbs = {"get", "watch", "update"};
  use.names = {election.name};
  return {std::move(create), std::move(use)};
}

Leadership::Leadership(const ManagerOptions& options, const TransportFactory& transport, Loop loop)
    : loop_(std::move(loop)), elected_(!options.leader_elect) {
  if (!options.leader_elect) return;
  if (!LoopService::of(loop_.executor()).is_manual()) thread_ = std::make_unique<LoopThread>();
  const Loop& own_loop = thread_ ? thread_->loop() : loop_;
  ClientOptions client = options.client;
  client.field_manager = options.name;
  client.log = options.log;
  client.qps = 0;
  elector_ = std::make_unique<LeaderElector>(
      Client(own_loop, transport(own_loop), std::move(client)), election_of(options));
}

ClientOptions Leadership::fenced(ClientOptions client) const {
  if (elector_) client.middleware.push_back(elector_->write_fence());
  return client;
}

Task<> Leadership::stand(Task<> body) {
  if (!elector_) co_return co_await std::move(body);
  // Not a child of the caller, whose cancellation must not release the Lease under `body`.
  const auto election = std::make_shared<Children>(loop_.executor());
  const auto serve = [&](TaskGroup& group) -> Task<> {
    election->spawn(campaign());
    const TaskHandle guard = group.spawn(fail_on_loss());
    co_await std::move(body);
    guard.cancel();
  };
  co_await with_cleanup(with_task_group(serve), end_election(*election), forever);
}

Task<> Leadership::wait_until_elected() {
  while (!elected_) co_await changed_.wait();
}

Task<> Leadership::campaign() {
  try {
    if (!thread_) co_return co_await elector_->lead(hold_office());
    const auto remote = std::make_shared<Children>(thread_->loop().executor());
    const auto lead = [&] {
      thread_->run(run_as_only_child(remote, elector_->lead(hold_office())));
    };
    co_await run_shielded(blocking(lead),
                          [&] { thread_->loop().post([remote] { remote->cancel(); }); });
  } catch (const std::exception& error) {
    if (is_cancellation(error)) throw;
    failure_ = std::current_exception();
    changed_.notify_all();
  }
}

Task<> Leadership::hold_office() {
  loop_.post([this] {
    elected_ = true;
    changed_.notify_all();
  });
  co_await sleep_for(forever);
}

Task<> Leadership::fail_on_loss() {
  while (!failure_) co_await changed_.wait();
  std::rethrow_exception(failure_);
}

}  // namespace kubeloop::detail
