// The Context, but for its reads and its writes of other objects.
#include <algorithm>
#include <array>
#include <kubeloop/controller/context.hpp>

#include <boost/scope_exit.hpp>

#include "controller/context_sources.hpp"
#include "controller/reconciliation.hpp"
#include "observe/current_span.hpp"

namespace kubeloop {
namespace detail {
namespace {

/// How long `add_watches` holds its place for a list. After that its key steps aside.
constexpr Duration added_watch_patience = std::chrono::seconds(5);

/// Empty once each can be read somewhere.
std::optional<CacheUnavailable> trouble_with(const BindingList& added, TimePoint now) {
  std::optional<CacheUnavailable> trouble;
  for (const auto& binding : added) {
    if (binding->has_answered() && binding->has_readable_cache()) continue;
    try {
      binding->check_readable({}, now);
    } catch (const CacheUnavailable& unavailable) {
      if (!unavailable.is_loading() && binding->has_answered()) return unavailable;
      trouble = CacheUnavailable(unavailable.what(), true);
    }
  }
  return trouble;
}

Task<> start_watches(ReconcileScope& scope, std::string name, std::function<void(Setup&)> declare) {
  Workplace& place = scope.place();
  const TimePoint deadline = place.loop.after(added_watch_patience);
  std::shared_ptr<OpenSpan> span;
  BOOST_SCOPE_EXIT_ALL(&span) {
    if (span) span->end();
  };
  while (true) {
    // Another key may have removed them meanwhile.
    const BindingList added = place.bindings->add(name, declare);
    const std::optional<CacheUnavailable> trouble = trouble_with(added, place.loop.now());
    if (!trouble) co_return;
    if (!trouble->is_loading()) {
      place.bindings->remove(name);
      throw Error(std::string("cannot add watches: ") + trouble->what());
    }
    if (place.loop.now() >= deadline ||
        std::ranges::all_of(added, [](const auto& binding) { return binding->has_answered(); })) {
      scope.depend_on_caches();
      throw CacheUnavailable(*trouble);
    }
    if (!span) {
      span = start_child_span(co_await boost::asio::this_coro::executor, "wait for cache");
      if (span) span->set("kubeloop.watches", name);
    }
    co_await place.caches_changed.wait_until(deadline);
  }
}

}  // namespace
}  // namespace detail

const ObjectKey& Context::key() const { return run_.key(); }

const std::string& Context::cluster() const { return run_.scope().cluster(); }

std::span<const Trigger> Context::triggers() const { return run_.triggers(); }

int Context::retries() const { return run_.retries(); }

std::int64_t Context::epoch() const { return run_.scope().epoch(); }

const Logger& Context::log() const { return run_.log(); }

WallTime Context::now() const { return run_.scope().place().loop.wall_time(); }

std::vector<std::string> Context::watched_namespaces() const {
  return detail::namespaces_of({}, run_.scope().bindings().options().namespaces);
}

const Client& Context::client(const std::string& cluster_name) const {
  return run_.scope().user_client(run_.scope().bindings().reach().named(cluster_name).name());
}

Task<> Context::add_watches(std::string name, std::function<void(Setup&)> declare) const {
  return detail::start_watches(run_.scope(), std::move(name), std::move(declare));
}

void Context::remove_watches(const std::string& name) const {
  run_.scope().place().bindings->remove(name);
}

void* Context::status_draft() const { return run_.object().status().draft(); }

Task<> Context::write_status() const { return run_.object().status().flush(); }

void Context::draft_condition(std::string_view type, ConditionStatus status,
                              std::string_view reason, std::string_view message) const {
  static constexpr std::array names{"False", "True", "Unknown"};
  run_.object().status().set_condition({.type = std::string(type),
                                        .status = names.at(static_cast<std::size_t>(status)),
                                        .reason = std::string(reason),
                                        .message = std::string(message)},
                                       Time(now()));
}

void Context::record_event(EventType type, std::string_view reason,
                           std::string_view message) const {
  const detail::Declaration& declaration = run_.scope().declaration();
  static_cast<void>(run_.object().metadata("record an Event"));
  if (!declaration.records_events) {
    throw InvalidArgument("cannot record an Event: " + declaration.class_name +
                          " does not declare that. Add setup.records_events().");
  }
  run_.object().record(type, std::string(reason), std::string(message));
}

}  // namespace kubeloop
