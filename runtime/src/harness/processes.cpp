#include "harness/processes.hpp"

#include <algorithm>
#include <set>

#include "harness/link.hpp"
#include "harness/provision.hpp"
#include "manager/operation.hpp"
#include "manager/sharding.hpp"

namespace kubeloop::fake::harness {
namespace {

constexpr std::string_view stand_in_name = "stand-in";
/// A crashed process whose cleanup sleeps for longer is left to end as the test goes on.
constexpr Duration longest_burial = std::chrono::hours(1);

}  // namespace

Processes::OperatorReplica::OperatorReplica(Processes& all, std::string name,
                                            ManagerOptions its_options)
    : process(all.lanes_.add(all.manual_.loop(), std::move(name)), all.manual_.loop(), all.servers_,
              all.timeline_),
      options(std::move(its_options)) {}

Processes::StandIn::StandIn(Processes& all, SimulatedServer& its_server,
                            Configuration its_configuration)
    : process(all.lanes_.add(all.manual_.loop(), std::string(stand_in_name)), all.manual_.loop(),
              all.servers_, all.timeline_),
      server(its_server),
      configuration(std::move(its_configuration)),
      gateway(std::make_shared<Gateway>(server.name(), server.api(), fortune, all.timeline_,
                                        Gateway::Sender::reconcilers)) {}

Processes::Processes(ClusterOptions options, ManualLoop& manual, Lanes& lanes, Servers& servers,
                     WebhookReplica& webhooks, Timeline& timeline,
                     kubeloop::detail::ControllerHooks hooks)
    : options_(std::move(options)),
      manual_(manual),
      lanes_(lanes),
      servers_(servers),
      webhooks_(webhooks),
      timeline_(timeline),
      hooks_(std::move(hooks)) {
  if (options_.replicas < 1) throw InvalidArgument("a Cluster needs at least one replica");
  for (int count = 0; count < options_.replicas; ++count) add_replica(std::nullopt);
}

void Processes::configure(Configuration configuration, bool may_add_webhooks) {
  stop();
  configurations_.push_back(std::move(configuration));
  if (may_add_webhooks) webhooks_unannounced_ = true;
}

Processes::OperatorReplica& Processes::make_replica(ManagerOptions options) {
  const std::string number = replicas_.empty() ? "" : '-' + std::to_string(replicas_.size() + 1);
  OperatorReplica& replica =
      replicas_.emplace_back(*this, "operator" + number, simulated(std::move(options)));
  all_.push_back(&replica.process);
  return replica;
}

std::size_t Processes::add_replica(std::optional<ManagerOptions> options) {
  places_.push_back(&make_replica(std::move(options).value_or(options_.manager)));
  if (places_.size() == 1) return 0;
  for (OperatorReplica* replica : places_) {
    if (takes_turns(replica->options)) continue;
    replica->options.leader_elect = true;
    std::string& lease = replica->options.election.name;
    if (lease.empty()) lease = replica->options.name;
    replica->process.stop();
  }
  return places_.size() - 1;
}

void Processes::add_stand_in(SimulatedServer& server, Configuration configuration) {
  all_.push_back(&stand_ins_.emplace_back(*this, server, std::move(configuration)).process);
}

bool Processes::is_stand_in(const Lane& lane) const {
  return std::ranges::any_of(stand_ins_,
                             [&](const StandIn& each) { return &each.process.lane() == &lane; });
}

ManagerOptions Processes::simulated(ManagerOptions options) const {
  // Each read then decodes anew, so a reference that outlives its Ref dangles at once.
  options.decoded_budget = 0;
  // Neither a socket nor a second thread could keep to virtual time.
  options.webhooks.address = "0";
  options.observe.blocked_loop_warning = Duration::zero();
  options.observe.tracing.clear();
  options.log = options_.manager.log;
  if (options.shard && options.election.name.empty()) options.election.name = options.name;
  if (options.client.default_namespace.empty()) {
    options.client.default_namespace = options_.namespace_;
  }
  return options;
}

std::shared_ptr<Manager> Processes::make_manager(ManagerOptions options, Lane& lane) const {
  if (options.election.identity.empty()) options.election.identity = lane.name();
  auto manager = std::make_shared<Manager>(std::move(options));
  kubeloop::detail::ManagerCore& core = manager->detail_core();
  // A test's result must not depend on the name of its program.
  core.identity = core.options.name;
  core.hooks = hooks_;
  core.hooks.executor = [&lane](const std::string& controller, const std::string& cluster,
                                const ObjectKey& key) {
    return lane.executor(std::make_shared<Activity>(Activity{controller, cluster, key}));
  };
  return manager;
}

void Processes::prepare_webhooks() {
  if (webhooks_unannounced_) prepare();
}

void Processes::prepare() {
  for (OperatorReplica& replica : replicas_) {
    if (!replica.process.is_retired()) load(replica);
  }
  // After the operator, whose own CRDs may have more versions than a stand-in knows.
  for (StandIn& stand_in : stand_ins_) load(stand_in);
}

void Processes::load(OperatorReplica& replica) {
  if (replica.process.manager() != nullptr || configurations_.empty()) return;
  Lane& lane = replica.process.lane();
  const std::shared_ptr<Manager> manager = make_manager(replica.options, lane);
  for (const Configuration& configuration : configurations_) configuration(*manager);
  const kubeloop::detail::ManagerCore& core = manager->detail_core();
  Program program{manager, divert(*manager), servers_.home().transport()};
  // An invariant that reads during the writes below must not come back here.
  const bool unannounced = std::exchange(webhooks_unannounced_, false);
  if (!core.webhooks.empty()) {
    webhooks_.serve(manager, options_.enforce_permissions ? std::optional(manager->permissions())
                                                          : std::nullopt);
  }
  if (unannounced) WebhookReplica::announce(*manager, servers_.home().direct());
  std::vector<const Manager*> loaded = managers();
  loaded.push_back(manager.get());
  for (SimulatedServer& server : servers_) provision(server, loaded, options_.enforce_permissions);
  lane.standing().shards = core.options.shard;
  if (takes_turns(core.options)) {
    const std::string& given = core.options.election.namespace_;
    const std::string& home = given.empty() ? core.options.client.default_namespace : given;
    servers_.home().direct().ensure_namespace(home);
    lane.standing().leases = "/apis/coordination.k8s.io/v1/namespaces/" + home + "/leases";
  }
  replica.process.load(std::move(program));
}

void Processes::load(StandIn& stand_in) {
  if (stand_in.process.manager() != nullptr) return;
  const std::shared_ptr<Manager> manager =
      make_manager(simulated({.name = std::string(stand_in_name)}), stand_in.process.lane());
  stand_in.configuration(*manager);
  install_kinds(stand_in.server, *manager, home_cluster);
  if (options_.enforce_permissions) stand_in.gateway->permit(manager->permissions());
  std::shared_ptr<RoundTripper> link = std::make_shared<Link>(lanes_, stand_in.gateway, nullptr);
  stand_in.process.load({.manager = manager, .home = [link](const Loop&) { return link; }});
}

std::vector<std::shared_ptr<DivertedProvider>> Processes::divert(Manager& manager) {
  kubeloop::detail::ManagerCore& core = manager.detail_core();
  for (auto& [name, address] : core.clusters) {
    // One with no URL was given as a transport, which may lead to a server that the test has made.
    if (!address.server.empty() || servers_.find(name) != nullptr) {
      address.transport = remote(name).transport();
    }
  }
  ClientOptions client = core.options.client;
  client.field_manager = core.options.name;
  client.log = core.options.log;
  std::vector<std::shared_ptr<DivertedProvider>> providers;
  for (std::shared_ptr<ClusterProvider>& provider : core.providers) {
    provider = providers.emplace_back(std::make_shared<DivertedProvider>(
        provider, servers_,
        [this](const std::string& name) -> SimulatedServer& { return remote(name); }, client));
  }
  if (!core.fleet_controllers.empty() || !roster_->empty()) manager.add_fleet(roster_);
  return providers;
}

std::vector<const Manager*> Processes::managers() const {
  std::vector<const Manager*> found;
  for (const OperatorReplica& replica : replicas_) {
    if (const Manager* manager = replica.process.manager()) found.push_back(manager);
  }
  return found;
}

void Processes::supervise() {
  for (OperatorReplica& replica : replicas_) {
    if (!replica.process.supervise() || configurations_.empty()) continue;
    load(replica);
    replica.process.start();
  }
  for (StandIn& stand_in : stand_ins_) {
    if (!stand_in.process.supervise()) continue;
    load(stand_in);
    stand_in.process.start();
  }
}

bool Processes::unwind() { return std::ranges::any_of(all_, &Process::unwind); }

void Processes::stop() {
  for (OperatorReplica& replica : replicas_) replica.process.stop();
  bury();
}

void Processes::stop_all() {
  for (Process* process : all_) process->stop();
  bury();
}

void Processes::bury() {
  const TimePoint limit = manual_.loop().after(longest_burial);
  do {
    for (Process* process : all_) process->supervise();
  } while (std::ranges::any_of(all_, &Process::is_dying) &&
           (manual_.run_one() || unwind() || manual_.fire_next_alarm(limit)));
}

SimulatedServer& Processes::remote(const std::string& name) {
  if (SimulatedServer* known = servers_.find(name)) return *known;
  SimulatedServer& server = servers_.add(name);
  // It has been using a transport of its own for that name.
  if (std::ranges::any_of(managers(), [&](const Manager* manager) {
        return manager->detail_core().clusters.contains(name);
      })) {
    stop();
  }
  if (const auto loaded = managers(); !loaded.empty()) {
    provision(server, loaded, options_.enforce_permissions);
  }
  return server;
}

void Processes::join(const std::string& name) {
  roster_->join(name);
  // Its next start says that nothing serves the member.
  const auto loaded = managers();
  if (!loaded.empty() && loaded.front()->detail_core().fleet_controllers.empty()) stop();
}

void Processes::retry_caches(const std::string& cluster) const {
  for (const OperatorReplica& replica : replicas_) replica.process.retry_caches(cluster);
  for (const StandIn& stand_in : stand_ins_) {
    if (stand_in.server.name() == cluster) stand_in.process.retry_caches("");
  }
}

void Processes::resync() const {
  for (const OperatorReplica& replica : replicas_) {
    if (!replica.process.is_running() || replica.process.operation() == nullptr) continue;
    replica.process.operation()->clusters().for_each(
        [](const kubeloop::detail::ClusterRuntime& cluster) { cluster.caches().resync_now(); });
  }
}

bool Processes::serves(const std::string& cluster) const {
  return std::ranges::any_of(replicas_, [&](const OperatorReplica& replica) {
    const auto* run = replica.process.operation();
    return run != nullptr && run->clusters().contains(cluster);
  });
}

std::vector<const kubeloop::detail::Declaration*> Processes::object_controllers() const {
  std::vector<const kubeloop::detail::Declaration*> found;
  for (const Manager* manager : managers()) {
    std::ranges::copy_if(manager->detail_core().declarations(), std::back_inserter(found),
                         [](const auto* declaration) { return declaration->primary != nullptr; });
  }
  return found;
}

bool Processes::any(bool (Process::*holds)() const) const {
  return std::ranges::any_of(replicas_, holds, &OperatorReplica::process);
}

bool Processes::is_idle() const {
  const auto never = [](const std::string& /*cluster*/) { return false; };
  for (const StandIn& stand_in : stand_ins_) {
    if (!stand_in.process.is_idle(never)) return false;
  }
  if (!is_configured()) return true;

  const auto is_down = [this](const std::string& cluster) { return servers_.is_down(cluster); };
  for (const OperatorReplica& replica : replicas_) {
    const Process& process = replica.process;
    if (process.is_dying() || process.is_troubled()) return false;
    if (process.is_paused() || process.is_cut_off()) continue;
    // It has yet to start, or to stop.
    if (process.is_retired() == process.is_up()) return false;
    if (process.is_working() && !process.is_idle(is_down)) return false;
  }
  return is_all_work_taken();
}

bool Processes::is_all_work_taken() const {
  kubeloop::detail::BucketSet taken;
  std::set<std::string> settings_at_work;
  std::set<std::string> settings_in_wait;
  bool is_any_up = false;
  for (const OperatorReplica& replica : replicas_) {
    const Process& process = replica.process;
    if (!process.is_running() || process.is_cut_off()) continue;
    is_any_up = true;
    if (process.is_working()) taken |= process.buckets();
    if (!replica.options.shard) continue;
    (process.is_working() ? settings_at_work : settings_in_wait)
        .insert(kubeloop::detail::shard_settings(process.manager()->detail_core()));
  }
  // One with other settings waits for good, as a standby does.
  const bool awaits_share = std::ranges::any_of(
      settings_in_wait, [&](const std::string& each) { return settings_at_work.contains(each); });
  return !is_any_up || (taken.all() && !awaits_share);
}

bool Processes::has_current_caches() const {
  const auto running = std::ranges::find_if(
      all_, [this](const Process* process) { return &process->lane() == lanes_.running(); });
  if (running == all_.end() || (*running)->operation() == nullptr) return false;
  bool current = true;
  (*running)->operation()->clusters().for_each(
      [&](const kubeloop::detail::ClusterRuntime& cluster) {
        current = current && (servers_.is_down(cluster.name()) || cluster.caches().are_current());
      });
  return current;
}

std::optional<std::string> Processes::take_failure() {
  for (OperatorReplica& replica : replicas_) {
    if (auto error = replica.process.take_exit()) return "the operator exited: " + *error;
  }
  for (StandIn& stand_in : stand_ins_) {
    if (auto error = stand_in.process.take_exit()) return "a stand-in exited: " + *error;
    stand_in.gateway->clear_requests();
    if (auto violation = stand_in.gateway->take_violation()) {
      return "a stand-in" + violation->substr(std::string_view("the operator").size());
    }
  }
  return servers_.home().election().take_violation();
}

}  // namespace kubeloop::fake::harness
