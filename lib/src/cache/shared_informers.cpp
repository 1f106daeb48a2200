#include <algorithm>
#include <kubeloop/cache/shared_informers.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/loop/task_group.hpp>

namespace kubeloop {
namespace {

bool informer_has_view(const detail::InformerCore& core, const detail::ResourceAccess& access,
                       const InformerOptions& options) {
  return &core.access().table() == &access.table() &&
         core.access().resource() == access.resource() &&
         core.access().namespace_name() == access.namespace_name() &&
         core.options().labels == options.labels && core.options().fields == options.fields &&
         core.options().listing.allow_stale_start == options.listing.allow_stale_start;
}

}  // namespace

struct SharedInformers::State {
  explicit State(Client source) : client(std::move(source)) {}

  static Task<> run(std::shared_ptr<State> self) {
    if (std::exchange(self->started, true)) {
      throw InvalidArgument("these SharedInformers were already run");
    }
    co_await with_task_group([&self](TaskGroup& group) { return self->start_each(group); });
  }

  Task<> start_each(TaskGroup& group) {
    for (std::size_t next = 0;; ++next) {
      while (next == cores.size()) co_await grown.wait();
      group.spawn(cores[next]->run());
    }
  }

  static Task<> wait_for_sync(std::shared_ptr<State> self) {
    // More may be added during a wait, so no iterator would last.
    std::size_t next = 0;
    while (next < self->cores.size()) co_await self->cores[next++]->wait_for_sync();
  }

  Client client;
  std::vector<std::shared_ptr<detail::InformerCore>> cores;
  Signal grown;
  bool started = false;
};

SharedInformers::SharedInformers(Client client)
    : state_(std::make_shared<State>(std::move(client))) {}

Task<> SharedInformers::run() const { return State::run(state_); }
Task<> SharedInformers::wait_for_sync() const { return State::wait_for_sync(state_); }

bool SharedInformers::has_synced() const {
  return std::ranges::all_of(state_->cores, [](const auto& core) { return core->has_synced(); });
}

const Client& SharedInformers::client() const { return state_->client; }

std::shared_ptr<detail::InformerCore> SharedInformers::detail_core(
    const detail::ResourceAccess& access, const InformerOptions& options) const {
  for (const auto& core : state_->cores) {
    if (!informer_has_view(*core, access, options)) continue;
    core->resync_at_least_every(options.resync);
    core->raise_budget(options.decoded_budget);
    return core;
  }
  state_->cores.push_back(std::make_shared<detail::InformerCore>(access, options));
  state_->grown.notify_all();
  return state_->cores.back();
}

const std::vector<std::shared_ptr<detail::InformerCore>>& SharedInformers::detail_cores() const {
  return state_->cores;
}

}  // namespace kubeloop
