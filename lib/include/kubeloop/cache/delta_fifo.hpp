#pragma once

#include <kubeloop/cache/detail/delta_queue.hpp>
#include <kubeloop/cache/indexer.hpp>

namespace kubeloop {

/// The queue between a Reflector and a store, in strict order of arrival. It belongs to one loop
/// and has one consumer. Copies share their contents.
///
/// `known` is the store that the consumer fills. Tombstones and resyncs are made from it when their
/// turn comes, so put each batch in it before you pop the next.
template <Object T>
class DeltaFifo {
 public:
  /// Once `capacity` deltas wait, a producer's task does not return until there is room again.
  explicit DeltaFifo(const Indexer<T>& known, std::size_t capacity = 1000)
      : queue_(std::make_shared<detail::DeltaQueue>(known.detail_store(), capacity)) {}

  /// `add`, `update` and `remove` queue one delta as a batch of its own, and then wait for room.
  Task<> add(T object) const { return push(queue_, DeltaType::added, std::move(object)); }
  Task<> update(T object) const { return push(queue_, DeltaType::updated, std::move(object)); }
  Task<> remove(T object) const { return push(queue_, DeltaType::deleted, std::move(object)); }
  /// Queues a complete list: these objects are all that exist. Every other known object gets a
  /// tombstone.
  Task<> replace(std::vector<T> objects, std::string resource_version) const {
    std::vector<detail::EntryRef> entries;
    entries.reserve(objects.size());
    for (T& object : objects) entries.push_back(detail::entry_of(std::move(object)));
    return push_list(queue_, std::move(entries), std::move(resource_version));
  }
  /// Queues a `sync` of every known object, unless one is waiting already.
  void resync() const { queue_->resync(); }

  /// Waits for the next batch.
  Task<DeltaBatch<T>> pop() const { return take(queue_); }
  /// How many batches wait.
  [[nodiscard]] std::size_t size() const { return queue_->size(); }

  /// For the library's own use.
  [[nodiscard]] const std::shared_ptr<detail::DeltaQueue>& detail_queue() const { return queue_; }

 private:
  using Queue = std::shared_ptr<detail::DeltaQueue>;

  static Task<> push(Queue queue, DeltaType type, T object) {
    queue->push({.type = type, .entry = detail::entry_of(std::move(object))});
    co_await queue->wait_for_room();
  }

  static Task<> push_list(Queue queue, std::vector<detail::EntryRef> entries, std::string version) {
    queue->replace(std::move(entries), std::move(version));
    co_await queue->wait_for_room();
  }

  static Task<DeltaBatch<T>> take(Queue queue) {
    detail::RawDeltas raw = co_await queue->pop();
    co_return DeltaBatch<T>{.deltas = std::vector<Delta<T>>(raw.deltas.begin(), raw.deltas.end()),
                            .resource_version = std::move(raw.resource_version),
                            .complete_list = raw.complete_list};
  }

  Queue queue_;
};

}  // namespace kubeloop
