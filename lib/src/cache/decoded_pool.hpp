#pragma once

#include <kubeloop/cache/cache_entry.hpp>
#include <list>
#include <mutex>

namespace kubeloop::detail {

/// The decoded objects of one cache's packed entries, within a budget. The one that was read
/// longest ago goes first. Thread-safe; no object is destroyed under its lock.
class DecodedPool {
  struct Held;

 public:
  /// An entry's way to its object. Only the pool touches it. It starts as `nowhere()`, and must be
  /// dropped before it is destroyed.
  using Place = std::list<Held>::iterator;

  explicit DecodedPool(std::size_t budget) : budget_(budget) {}

  [[nodiscard]] Place nowhere() { return held_.end(); }
  /// Null if the object is not held.
  [[nodiscard]] std::shared_ptr<const void> find(const Place& place, Reading reading);
  /// A scan takes only room that is free.
  void keep(Place& place, std::shared_ptr<const void> object, std::size_t weight, Reading reading);
  void drop(Place& place);
  /// Call it before decoding an object to keep. It frees what that is likely to push out, so that
  /// the new object gets this memory while the processor has it at hand.
  void make_room();

  void raise_budget(std::size_t budget);
  /// Holds no more than that part of it, from 0 to 1.
  void use_part_of_budget(double part);
  [[nodiscard]] std::size_t budget() const;
  [[nodiscard]] std::size_t weight() const;

 private:
  struct Held {
    std::shared_ptr<const void> object{};
    std::size_t weight = 0;
    Place* place = nullptr;
  };

  [[nodiscard]] std::size_t limit() const;
  void move_out(Place& place, std::list<Held>& leaving);

  mutable std::mutex mutex_;
  std::size_t budget_;
  double part_ = 1;
  std::size_t weight_ = 0;
  /// The latest read first.
  std::list<Held> held_;
};

}  // namespace kubeloop::detail
