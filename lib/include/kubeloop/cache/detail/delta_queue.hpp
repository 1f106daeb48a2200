#pragma once

#include <deque>
#include <kubeloop/cache/detail/entry_store.hpp>
#include <kubeloop/loop/signal.hpp>

namespace kubeloop::detail {

/// A DeltaFifo without its type.
class DeltaQueue {
 public:
  DeltaQueue(std::shared_ptr<const EntryStore> known, std::size_t capacity);

  void push(RawDelta delta);
  void replace(std::vector<EntryRef> entries, std::string resource_version);
  /// `listed` is sorted by key.
  void replace_sorted(std::vector<RawDelta> listed, std::string resource_version);
  void bookmark(std::string resource_version);
  void resync();

  [[nodiscard]] const EntryStore& known() const { return *known_; }
  [[nodiscard]] bool is_full() const { return weight_ >= capacity_; }
  Task<> wait_for_room();
  Task<RawDeltas> pop();
  /// How many batches wait.
  [[nodiscard]] std::size_t size() const { return waiting_.size(); }

 private:
  struct Waiting {
    RawDeltas batch{};
    bool resync = false;
  };

  void append(Waiting waiting);

  std::shared_ptr<const EntryStore> known_;
  std::size_t capacity_;
  /// The deltas that wait, with a batch that has none counted as one.
  std::size_t weight_ = 0;
  bool resync_waits_ = false;
  std::deque<Waiting> waiting_;
  Signal filled_;
  Signal drained_;
};

}  // namespace kubeloop::detail
