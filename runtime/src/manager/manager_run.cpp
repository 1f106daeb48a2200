#include "manager/manager_run.hpp"

#include <algorithm>
#include <kubeloop/loop/blocking.hpp>
#include <kubeloop/loop/timeout.hpp>

#include "base/version.hpp"
#include "loop/children.hpp"
#include "loop/loop_service.hpp"
#include "webhook/webhook_service.hpp"

namespace kubeloop::detail {
namespace {

constexpr Duration last_events_limit = std::chrono::seconds(2);
constexpr Duration catch_up_poll = std::chrono::milliseconds(20);

}  // namespace

ManagerRun::ManagerRun(ManagerCore& core, Loop loop)
    : core_(core),
      loop_(std::move(loop)),
      client_(clients_from(core.options.client, loop_, core.options.name).at("")),
      leader_client_(make_clients(loop_, core.options.name, nullptr).at("")),
      caches_(clients_from(core.options.client, loop_, core.options.name), core.options),
      events_(std::make_shared<EventRecorder>(
          leader_client_, EventRecorderOptions{.component = core.options.name,
                                               .instance = leadership_.identity()})) {
  for (const ControllerPlan& plan : core.controllers) place(plan);
  if (!core.webhooks.empty()) {
    // A standby answers too, so these clients do not depend on the Lease.
    const auto make_client = [this](Middleware link) {
      ClientOptions options = core_.options.client;
      options.middleware.insert(options.middleware.begin(), std::move(link));
      return clients_from(options, loop_, core_.options.name).at("");
    };
    webhooks_ = serve_webhooks(
        core.webhooks,
        {.make_client = make_client, .metrics = core.metrics, .log = core.options.log});
  }
  core.current = this;
}

ManagerRun::~ManagerRun() {
  core_.current = nullptr;
  for (const ControllerPlan& plan : core_.controllers) plan.inbox->close();
  for (const auto& thread : threads_) thread->stop();
  // The declarations outlive this run, and its loop; their informers must not.
  for (const Placed& placed : controllers_) {
    for (const auto& source : placed.controller->declaration().sources) source->caches.clear();
  }
}

std::map<std::string, Client> ManagerRun::make_clients(
    const Loop& loop, const std::string& field_manager,
    const std::function<Middleware(const std::string& cluster)>& tracker) {
  return clients_from(leadership_.fenced(core_.options.client), loop, field_manager, tracker);
}

std::map<std::string, Client> ManagerRun::clients_from(
    const ClientOptions& base, const Loop& loop, const std::string& field_manager,
    const std::function<Middleware(const std::string& cluster)>& tracker) {
  auto shared = std::ranges::find(connections_, loop.executor(), &Connections::executor);
  if (shared == connections_.end()) {
    Connections fresh{.executor = loop.executor(), .transports = {}};
    for (const auto& [name, make] : core_.clusters) fresh.transports.emplace(name, make(loop));
    shared = connections_.insert(connections_.end(), std::move(fresh));
  }
  std::map<std::string, Client> clients;
  for (const auto& [cluster, transport] : shared->transports) {
    ClientOptions options = base;
    options.field_manager = field_manager;
    options.log = core_.options.log;
    if (options.user_agent.empty()) {
      options.user_agent = core_.options.name + " kubeloop/" KUBELOOP_VERSION;
    }
    if (tracker) options.middleware.push_back(tracker(cluster));
    clients.emplace(cluster, Client(loop, transport, std::move(options)));
  }
  return clients;
}

LoopThread* ManagerRun::thread_for(std::size_t index) {
  // Virtual time has one thread, which is what makes it repeatable.
  if (index == 0 || LoopService::of(loop_.executor()).is_manual()) return nullptr;
  while (threads_.size() < index) threads_.push_back(std::make_unique<LoopThread>());
  return threads_[index - 1].get();
}

void ManagerRun::place(const ControllerPlan& plan) {
  std::vector<std::weak_ptr<Controller>> loops;
  for (const ControllerParts& parts : plan.loops) {
    LoopThread* thread = thread_for(parts.share.index);
    const auto controller = std::make_shared<Controller>(
        *this, thread == nullptr ? loop_ : thread->loop(), parts, core_.options.log);
    controllers_.push_back({controller, thread});
    controller->open_caches();
    // A standby's queues would keep the key of every object that came and went.
    if (!core_.options.leader_elect) controller->attach(loop_);
    loops.push_back(controller);
  }
  plan.inbox->open([loops](const ObjectKey& key) {
    if (const auto target = loops[Share::index_of(key, loops.size())].lock())
      target->post_trigger(key);
  });
}

Task<> ManagerRun::run() {
  const auto leave = [](ManagerRun* self) { self->background_ = nullptr; };
  const std::unique_ptr<ManagerRun, decltype(leave)> in_group(this, leave);
  co_await with_task_group([this](TaskGroup& background) { return serve(background); });
}

void ManagerRun::abort() {
  stopping_ = true;
  if (background_ != nullptr) background_->cancel();
}

void ManagerRun::stop(Duration grace) {
  if (!stopping_) core_.options.log.info("stopping");
  stopping_ = true;
  stopped_.notify_all();
  if (webhook_listener_) webhook_listener_->stop();
  for (const Placed& placed : controllers_) placed.controller->stop(grace);
}

Task<> ManagerRun::serve(TaskGroup& background) {
  background_ = &background;
  open_webhook_listener();
  observer_.start();
  // A cache may need conversions in order to sync.
  if (webhook_listener_) background.spawn(webhook_listener_->run());
  background.spawn(caches_.run());
  background.spawn(events_->run());

  std::vector<std::shared_ptr<SourceSpec>> sources;
  for (const Placed& placed : controllers_) {
    std::ranges::copy(placed.controller->declaration().sources, std::back_inserter(sources));
  }
  co_await until_stopped(caches_.wait_until_ready(std::move(sources)));
  if (!stopping_) {
    for (const TaskPlan& plan : core_.tasks) {
      if (!plan.options.leader_only) background.spawn(run_task(plan));
    }
    co_await leadership_.stand(work_once_elected());
  }
  if (webhook_listener_) co_await webhook_listener_->drain(core_.options.shutdown_grace);
  background.cancel();
}

void ManagerRun::open_webhook_listener() {
  // In virtual time, the harness calls them without a socket.
  if (!webhooks_ || LoopService::of(loop_.executor()).is_manual()) return;
  const ManagerOptions& options = core_.options;
  webhook_listener_ = WebhookListener::open(loop_, webhooks_, options.webhooks, options.log);
  if (webhook_listener_) {
    core_.readiness.add(WebhookListener::check_name, webhook_listener_->readiness_check());
  } else if (options.webhooks.address.empty()) {
    options.log.warning(
        "the webhooks are not served. Set --webhook-cert-dir, or --webhook-bind-address=0.");
  }
}

Task<> ManagerRun::work_once_elected() {
  if (core_.options.leader_elect) co_await until_stopped(take_over());
  if (stopping_) co_return;
  co_await with_task_group([this](TaskGroup& group) { return work(group); });
  try {
    if (!events_->is_idle()) co_await with_timeout(last_events_limit, events_->flush());
  } catch (const TimeoutError&) {
    core_.options.log.warning("some Events could not be written before the end");
  }
}

Task<> ManagerRun::take_over() {
  co_await leadership_.wait_until_elected();
  // After an outage, the Lease can be won while a cache still waits to reconnect.
  const TimePoint limit = loop_.after(core_.options.sync_timeout);
  for (bool said = false; !caches_.are_current(); said = true) {
    if (!said) core_.options.log.info("waiting for the caches to catch up");
    if (loop_.now() >= limit) {
      core_.options.log.warning("starting with caches that may be out of date");
      break;
    }
    co_await sleep_for(catch_up_poll);
  }
  for (const Placed& placed : controllers_) placed.controller->attach(loop_);
}

Task<> ManagerRun::until_stopped(Task<> task) {
  const auto cancel_at_stop = [this](TaskGroup& group) -> Task<> {
    while (!stopping_) co_await stopped_.wait();
    group.cancel();
  };
  co_await with_task_group([&](TaskGroup& group) -> Task<> {
    group.spawn(cancel_at_stop(group));
    co_await std::move(task);
    group.cancel();
  });
}

Task<> ManagerRun::work(TaskGroup& group) {
  for (const Placed& placed : controllers_) group.spawn(run_controller(placed));
  for (const TaskPlan& plan : core_.tasks) {
    if (plan.options.leader_only) group.spawn(until_stopped(run_task(plan)));
  }
  working_ = true;
  core_.options.log.info("started", {{"controllers", core_.controllers.size()}});
  while (!stopping_) co_await stopped_.wait();
}

Task<> ManagerRun::run_controller(Placed placed) {
  if (placed.thread == nullptr) co_return co_await placed.controller->run();
  // Cancellation does not cross threads, so it is passed on as a stop with no grace.
  co_await run_shielded(blocking([&placed] { placed.thread->run(placed.controller->run()); }),
                        [&placed] { placed.controller->stop(Duration::zero()); });
}

Task<> ManagerRun::run_task(const TaskPlan& plan) {
  co_await plan.task(plan.options.leader_only ? leader_client_ : client_);
}

bool ManagerRun::is_idle() const {
  return working_ && caches_.are_current() && events_->is_idle() &&
         std::ranges::all_of(controllers_,
                             [](const Placed& placed) { return placed.controller->is_idle(); });
}

void ManagerRun::record(EventSubject subject, EventType type, std::string reason,
                        std::string message) {
  loop_.post([recorder = std::weak_ptr(events_), subject = std::move(subject), type,
              reason = std::move(reason), message = std::move(message)] {
    if (const auto events = recorder.lock()) events->record(subject, type, reason, message);
  });
}

Task<> ManagerRun::admit() { return core_.hooks.admit ? core_.hooks.admit() : do_nothing(); }

void ManagerRun::reconciled(const ReconcileReport& report) {
  if (core_.hooks.reconciled) core_.hooks.reconciled(report);
}

}  // namespace kubeloop::detail
