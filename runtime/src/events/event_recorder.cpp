#include <deque>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/events/event_recorder.hpp>
#include <kubeloop/loop/async_mutex.hpp>

#include "events/event_correlator.hpp"

namespace kubeloop {

class EventRecorder::State {
 public:
  State(Client client, EventRecorderOptions options)
      : client_(std::move(client)),
        options_(std::move(options)),
        correlator_(options_.burst, options_.refill) {
    if (options_.queue_limit == 0 || options_.burst <= 0 || options_.refill <= Duration::zero()) {
      throw InvalidArgument("an EventRecorder needs a queue_limit, burst and refill above zero");
    }
    if (options_.component.empty()) options_.component = client_.options().field_manager;
  }

  void record(const EventSubject& subject, EventType type, std::string_view reason,
              std::string_view message) {
    const Loop& loop = client_.loop();
    std::optional<detail::EventWrite> write = correlator_.observe(
        {.subject = subject,
         .type = type,
         .reason = detail::fit_event_text(reason, detail::longest_event_reason),
         .message = detail::fit_event_text(message, detail::longest_event_message),
         .at = loop.now(),
         .wall_time = loop.wall_time(),
         .random = loop.random()});
    if (!write) return;
    if (queue_.size() >= options_.queue_limit) return report_loss(*write, "the queue is full");
    queue_.push_back(std::move(*write));
    queued_.notify_all();
  }

  [[nodiscard]] bool is_idle() const { return queue_.empty(); }

  static Task<> run(std::shared_ptr<State> self) {
    while (true) {
      while (self->queue_.empty()) co_await self->queued_.wait();
      co_await flush(self);
    }
  }

  static Task<> flush(std::shared_ptr<State> self) {
    const AsyncMutex::Guard only_writer = co_await self->writing_.lock();
    while (!self->queue_.empty()) {
      co_await self->deliver(self->queue_.front());
      self->queue_.pop_front();
      if (!self->queue_.empty()) co_await yield();
    }
  }

 private:
  using Event = api::core::v1::Event;

  static constexpr int most_tries = 12;
  static constexpr Duration retry_delay = std::chrono::seconds(10);
  static constexpr Duration warning_interval = std::chrono::minutes(1);

  Task<> deliver(const detail::EventWrite& write) {
    for (int tries = 1;; ++tries) {
      std::string unanswered;
      try {
        co_return co_await send(write);
      } catch (const TransportError& error) {
        unanswered = error.what();
      } catch (const TimeoutError& error) {
        unanswered = error.what();
      } catch (const Error& error) {
        co_return report_loss(write, error.what());
      }
      if (tries == most_tries) co_return report_loss(write, unanswered);
      // Replicas that lost the same server do not all come back at once.
      co_await sleep_for(client_.loop().jitter(retry_delay * 9 / 10, 0.2));
    }
  }

  /// Safe to repeat: a patch sets the count and does not add to it, and a name is used only once.
  Task<> send(const detail::EventWrite& write) {
    const Event event = event_for(write);
    const auto events = client_.resource<Event>(event.metadata.namespace_);
    if (write.is_repeat) {
      const Json change{{"count", event.count},
                        {"lastTimestamp", event.last_timestamp.to_string()},
                        {"message", event.message}};
      try {
        co_await events.patch(write.name, Patch::merge(change));
        co_return;
      } catch (const ApiError& error) {
        // Servers keep an Event for about an hour.
        if (!error.is_not_found()) throw;
      }
    }
    try {
      co_await events.create(event);
    } catch (const ApiError& error) {
      const bool namespace_is_going =
          error.is_not_found() || error.has_cause("NamespaceTerminating");
      if (!error.is_already_exists() && !namespace_is_going) throw;
    }
  }

  [[nodiscard]] Event event_for(const detail::EventWrite& write) const {
    const EventSubject& subject = write.latest.subject;
    return {.metadata = {.name = write.name,
                         .namespace_ = subject.namespace_.empty() ? "default" : subject.namespace_},
            .involved_object = {.kind = subject.kind,
                                .namespace_ = subject.namespace_,
                                .name = subject.name,
                                .uid = subject.uid,
                                .api_version = subject.api_version,
                                .resource_version = subject.resource_version},
            .reason = write.latest.reason,
            .message = write.latest.message,
            .source = {.component = options_.component, .host = options_.instance},
            .first_timestamp = write.first,
            .last_timestamp = write.latest.wall_time,
            .count = write.count,
            .type = write.latest.type == EventType::normal ? "Normal" : "Warning",
            .reporting_component = options_.component,
            .reporting_instance = options_.instance};
  }

  /// One cause loses many Events, so only one loss a minute is a warning.
  void report_loss(const detail::EventWrite& write, std::string_view why) {
    const bool warn = client_.loop().now() >= quiet_until_;
    if (warn) quiet_until_ = client_.loop().after(warning_interval);
    const EventSubject& subject = write.latest.subject;
    client_.options().log.log(warn ? LogLevel::warning : LogLevel::debug, "an Event was dropped",
                              {{"kind", subject.kind},
                               {"namespace", subject.namespace_},
                               {"name", subject.name},
                               {"reason", write.latest.reason},
                               {"error", why}});
  }

  Client client_;
  EventRecorderOptions options_;
  detail::EventCorrelator correlator_;
  /// An Event stays at the front until it is written or given up.
  std::deque<detail::EventWrite> queue_;
  Signal queued_;
  AsyncMutex writing_;
  TimePoint quiet_until_ = TimePoint::min();
};

EventRecorder::EventRecorder(Client client, EventRecorderOptions options)
    : state_(std::make_shared<State>(std::move(client), std::move(options))) {}

void EventRecorder::record(const EventSubject& subject, EventType type, std::string_view reason,
                           std::string_view message) {
  state_->record(subject, type, reason, message);
}

Task<> EventRecorder::run() { return State::run(state_); }

Task<> EventRecorder::flush() { return State::flush(state_); }

bool EventRecorder::is_idle() const { return state_->is_idle(); }

}  // namespace kubeloop
