#include <algorithm>
#include <kubeloop/cache/detail/delta_queue.hpp>

namespace kubeloop::detail {
namespace {

const ObjectKey& key_of_delta(const RawDelta& delta) { return delta.entry->key(); }

std::size_t weight_of_batch(const RawDeltas& batch) {
  return std::max<std::size_t>(batch.deltas.size(), 1);
}

/// `listed` is sorted by key.
void prepend_tombstones(std::vector<RawDelta>& listed, const EntryStore& known) {
  std::vector<RawDelta> tombstones;
  for (EntryRef& entry : known.entries()) {
    if (std::ranges::binary_search(listed, entry->key(), {}, &key_of_delta)) continue;
    tombstones.push_back(
        {.type = DeltaType::deleted, .entry = std::move(entry), .tombstone = true});
  }
  listed.insert(listed.begin(), tombstones.begin(), tombstones.end());
}

std::vector<RawDelta> deltas_of_type(DeltaType type, std::vector<EntryRef> entries) {
  std::vector<RawDelta> deltas;
  deltas.reserve(entries.size());
  for (EntryRef& entry : entries) deltas.push_back({.type = type, .entry = std::move(entry)});
  return deltas;
}

}  // namespace

DeltaQueue::DeltaQueue(std::shared_ptr<const EntryStore> known, std::size_t capacity)
    : known_(std::move(known)), capacity_(capacity) {
  if (capacity == 0) throw InvalidArgument("a DeltaFifo needs a capacity of at least 1");
}

void DeltaQueue::push(RawDelta delta) {
  RawDeltas batch{.resource_version = std::string(delta.entry->resource_version())};
  batch.deltas.push_back(std::move(delta));
  append({.batch = std::move(batch)});
}

void DeltaQueue::replace(std::vector<EntryRef> entries, std::string resource_version) {
  std::vector<RawDelta> deltas = deltas_of_type(DeltaType::replaced, std::move(entries));
  std::ranges::sort(deltas, {}, &key_of_delta);
  replace_sorted(std::move(deltas), std::move(resource_version));
}

void DeltaQueue::replace_sorted(std::vector<RawDelta> listed, std::string resource_version) {
  append({.batch = {.deltas = std::move(listed),
                    .resource_version = std::move(resource_version),
                    .complete_list = true}});
}

void DeltaQueue::bookmark(std::string resource_version) {
  append({.batch = {.resource_version = std::move(resource_version)}});
}

void DeltaQueue::resync() {
  if (!std::exchange(resync_waits_, true)) append({.resync = true});
}

void DeltaQueue::append(Waiting waiting) {
  weight_ += weight_of_batch(waiting.batch);
  waiting_.push_back(std::move(waiting));
  filled_.notify_all();
}

Task<> DeltaQueue::wait_for_room() {
  while (is_full()) co_await drained_.wait();
}

Task<RawDeltas> DeltaQueue::pop() {
  while (waiting_.empty()) co_await filled_.wait();
  Waiting next = std::move(waiting_.front());
  waiting_.pop_front();
  weight_ -= weight_of_batch(next.batch);
  if (!is_full()) drained_.notify_all();

  // Only now does the store hold all that came before, so old state cannot overtake new.
  if (next.resync) {
    resync_waits_ = false;
    next.batch.deltas = deltas_of_type(DeltaType::sync, known_->entries());
  } else if (next.batch.complete_list) {
    prepend_tombstones(next.batch.deltas, *known_);
  }
  co_return std::move(next.batch);
}

}  // namespace kubeloop::detail
