#pragma once

#include <kubeloop/client/client.hpp>
#include <kubeloop/controller/detail/declaration.hpp>
#include <kubeloop/controller/trigger.hpp>
#include <kubeloop/events/event_recorder.hpp>

namespace kubeloop::detail {

/// How one reconcile ended.
struct ReconcileReport {
  enum class Outcome : std::uint8_t { done, after, error, terminal, timeout };

  std::string controller{};
  ObjectKey key{};
  std::string id{};
  std::vector<Trigger> triggers{};
  Outcome outcome{};
  /// For `after`, and for an `error` that brought its own.
  std::optional<Duration> delay{};
  std::string error{};
  Duration took{};

  [[nodiscard]] bool failed() const {
    return outcome != Outcome::done && outcome != Outcome::after;
  }
};

/// What a controller needs from its manager. A controller's own loop calls all but the first two.
class ControllerHost {
 public:
  virtual ~ControllerHost() = default;

  /// Fills in `source.caches`, with its indexes. On the caches' loop.
  virtual void open_caches(SourceSpec& source) = 0;
  /// Throws when the time for it is over. On the caches' loop.
  virtual Task<> wait_for_sync(std::vector<std::shared_ptr<SourceSpec>> sources) = 0;

  /// As in ManagerOptions.
  [[nodiscard]] virtual const std::vector<std::string>& namespaces() const = 0;
  /// One for each cluster, by its name. `tracker` gives the middleware for a cluster.
  virtual std::map<std::string, Client> make_clients(
      const Loop& loop, const std::string& field_manager,
      const std::function<Middleware(const std::string& cluster)>& tracker) = 0;
  virtual void record(EventSubject subject, EventType type, std::string reason,
                      std::string message) = 0;

  /// Ends when a reconcile may begin.
  virtual Task<> admit() = 0;
  virtual void reconciled(const ReconcileReport& report) = 0;
};

}  // namespace kubeloop::detail
