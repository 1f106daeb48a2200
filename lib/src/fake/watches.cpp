#include "fake/watches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <kubeloop/loop/signal.hpp>

#include "fake/object_view.hpp"
#include "fake/refusal.hpp"

namespace kubeloop::fake::detail {

class Watches::Stream {
 public:
  Stream(const Watches& owner, Served resource, Selection selection, Representation representation,
         WebhookCalls calls)
      : loop_(owner.loop_),
        resource_(std::move(resource)),
        selection_(std::move(selection)),
        representation_(std::move(representation)),
        calls_(std::move(calls)),
        most_unread_(owner.most_unread_),
        bookmark_interval_(owner.bookmark_interval_) {
    if (const auto timeout = selection_.timeout()) deadline_ = loop_.after(*timeout);
    plan_bookmark();
  }

  void start(const Store& store) {
    const std::int64_t from = selection_.revision();
    if (selection_.wants_initial_events()) {
      if (from > store.latest()) return fail(Refusal::future_version(from, store.latest()));
      return start_with_objects(store);
    }
    if (from != 0 && from < store.oldest()) {
      return fail(
          Refusal::expired(fmt::format("too old resource version: {} ({})", from, store.oldest())));
    }
    seen_ = from == 0 ? store.latest() : from;
    const std::deque<Revision>& history = store.history();
    const std::int64_t missed = std::max<std::int64_t>(store.latest() - seen_, 0);
    std::for_each(history.end() - missed, history.end(), [this](auto& past) { deliver(past); });
  }

  void deliver(const Revision& revision) {
    if (loop_.now() > deadline_) end_with_bookmark();
    if (closed_ || revision.number <= seen_) return;
    const std::string& watched = selection_.namespace_name();
    if (revision.address.collection == resource_->collection &&
        (watched.empty() || watched == revision.address.key.namespace_)) {
      if (events_.size() >= most_unread_) return close();
      queue_change(
          {.object = revision.after, .revision = revision.number, .before = revision.before});
    }
    seen_ = revision.number;
  }

  void queue_bookmark() {
    if (closed_ || !selection_.allows_bookmarks()) return;
    queue({.type = "BOOKMARK", .revision = seen_});
  }

  void close() {
    closed_ = true;
    changed_.notify_all();
  }

  [[nodiscard]] bool closed() const { return closed_; }
  [[nodiscard]] const std::string& collection() const { return resource_->collection; }

  Task<std::string_view> read() {
    while (events_.empty() ? !closed_ : events_.front().type.empty()) {
      const TimePoint wake = std::min(deadline_, next_bookmark_);
      if (!events_.empty()) {
        if (!classify_first()) co_await calls_.make_pending();
      } else if (loop_.now() >= deadline_) {
        end_with_bookmark();
      } else if (loop_.now() >= next_bookmark_) {
        queue_bookmark();
        plan_bookmark();
      } else if (wake == TimePoint::max()) {
        co_await changed_.wait();
      } else {
        co_await changed_.wait_until(wake);
      }
    }
    if (events_.empty()) co_return std::string_view();
    frame_ = representation_.event(events_.front().type, encode(events_.front()));
    representation_.omit_columns();
    events_.pop_front();
    co_return frame_;
  }

 private:
  struct Event {
    /// Empty while it is still a change between two stored states, `before` and `object`.
    std::string_view type{};
    Stored object{};
    /// The resourceVersion of a bookmark or a deletion.
    std::int64_t revision = 0;
    bool ends_initial_events = false;
    Stored before{};
  };

  void start_with_objects(const Store& store) {
    seen_ = store.latest();
    for (const Stored& stored : store.list(resource_->collection, selection_.namespace_name())) {
      queue_change({.object = stored});
    }
    if (selection_.is_watch_list()) {
      queue({.type = "BOOKMARK", .revision = seen_, .ends_initial_events = true});
    }
    most_unread_ += events_.size();
  }

  [[nodiscard]] Stored if_selected(const Stored& stored) {
    Stored object = resource_->present(stored, &calls_);
    return object && selection_.matches(resource_->kind(), *object) ? object : nullptr;
  }

  // An object that leaves the selection is reported deleted, in the last state that matched.
  std::optional<Event> classify(const Event& change) {
    const Stored before = if_selected(change.before);
    if (Stored after = if_selected(change.object)) {
      return Event{.type = before ? "MODIFIED" : "ADDED", .object = std::move(after)};
    }
    if (!before) return std::nullopt;
    return Event{.type = "DELETED", .object = before, .revision = change.revision};
  }

  void queue_change(Event change) {
    // A webhook can be called only when the event is read.
    if (!resource_->conversion_webhook.is_null()) return queue(std::move(change));
    if (std::optional<Event> event = classify(change)) queue(std::move(*event));
  }

  /// False if that needs the answer of a webhook.
  bool classify_first() {
    try {
      std::optional<Event> event = classify(events_.front());
      events_.pop_front();
      if (event) events_.push_front(std::move(*event));
    } catch (const AnswerPending&) {
      return false;
    } catch (const Error& error) {
      events_.clear();
      fail(Refusal::unexpected(error.what()));
    }
    calls_ = calls_.fresh();
    return true;
  }

  void queue(Event event) {
    events_.push_back(std::move(event));
    changed_.notify_all();
  }

  void fail(const Refusal& refusal) {
    queue({.type = "ERROR", .object = std::make_shared<const Json>(refusal.status())});
    close();
  }

  void end_with_bookmark() {
    queue_bookmark();
    close();
  }

  void plan_bookmark() {
    if (selection_.allows_bookmarks() && bookmark_interval_ > Duration::zero()) {
      next_bookmark_ = loop_.after(bookmark_interval_);
    }
  }

  [[nodiscard]] std::string encode(const Event& event) const {
    if (event.type == "ERROR") return representation_.status(*event.object);
    if (event.type == "BOOKMARK") {
      JsonObject metadata;
      metadata["resourceVersion"] = std::to_string(event.revision);
      if (event.ends_initial_events) {
        metadata["annotations"].emplace_object()["k8s.io/initial-events-end"] = "true";
      }
      return representation_.bookmark(*resource_, std::move(metadata));
    }
    const Time now = loop_.wall_time();
    if (event.type != "DELETED") {
      return representation_.object(resource_->kind(), *event.object, now);
    }
    Json last = *event.object;
    lookup::make(last, "metadata")["resourceVersion"] = std::to_string(event.revision);
    return representation_.object(resource_->kind(), last, now);
  }

  Loop loop_;
  Served resource_;
  Selection selection_;
  Representation representation_;
  WebhookCalls calls_;
  std::size_t most_unread_;
  Duration bookmark_interval_;
  TimePoint deadline_ = TimePoint::max();
  TimePoint next_bookmark_ = TimePoint::max();
  /// Every change up to this revision has been queued or passed over.
  std::int64_t seen_ = 0;
  bool closed_ = false;
  std::deque<Event> events_;
  std::string frame_;
  Signal changed_;
};

class Watches::Body : public BodyReader {
 public:
  explicit Body(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}
  Task<std::string_view> read() override { return stream_->read(); }

 private:
  std::shared_ptr<Stream> stream_;
};

Watches::Watches(Loop loop, const ApiServerOptions& options)
    : loop_(std::move(loop)),
      most_unread_(std::min<std::size_t>(options.history_limit, SIZE_MAX / 2)),
      bookmark_interval_(options.bookmark_interval) {}

template <class Action>
void Watches::for_each(Action action) {
  std::erase_if(streams_, [&](const std::weak_ptr<Stream>& weak) {
    const std::shared_ptr<Stream> stream = weak.lock();
    if (stream) action(*stream);
    return !stream || stream->closed();
  });
}

Watches::~Watches() { close_all(); }

std::unique_ptr<BodyReader> Watches::open(const Store& store, Served resource, Selection selection,
                                          Representation representation, WebhookCalls calls) {
  auto stream = std::make_shared<Stream>(*this, std::move(resource), std::move(selection),
                                         std::move(representation), std::move(calls));
  stream->start(store);
  std::erase_if(streams_, [](const std::weak_ptr<Stream>& weak) { return weak.expired(); });
  streams_.push_back(stream);
  return std::make_unique<Body>(std::move(stream));
}

void Watches::deliver(const Revision& revision) {
  for_each([&](Stream& stream) { stream.deliver(revision); });
}

void Watches::send_bookmarks() {
  for_each([](Stream& stream) { stream.queue_bookmark(); });
}

void Watches::close_all() {
  for_each([](Stream& stream) { stream.close(); });
}

void Watches::close(std::string_view collection) {
  for_each([&](Stream& stream) {
    if (stream.collection() == collection) stream.close();
  });
}

}  // namespace kubeloop::fake::detail
