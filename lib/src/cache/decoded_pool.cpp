#include "cache/decoded_pool.hpp"

#include <algorithm>

namespace kubeloop::detail {

std::shared_ptr<const void> DecodedPool::find(const Place& place, Reading reading) {
  const std::scoped_lock lock(mutex_);
  if (place == held_.end()) return nullptr;
  if (reading == Reading::single) held_.splice(held_.begin(), held_, place);
  return place->object;
}

void DecodedPool::keep(Place& place, std::shared_ptr<const void> object, std::size_t weight,
                       Reading reading) {
  std::list<Held> leaving;
  const std::scoped_lock lock(mutex_);
  const std::size_t most = limit();
  const std::size_t room = reading == Reading::single ? most : most - weight_;
  // Another thread may have decoded it meanwhile.
  if (place != held_.end() || weight > room) return;
  while (weight > most - weight_) move_out(*held_.back().place, leaving);
  place = held_.insert(reading == Reading::single ? held_.begin() : held_.end(),
                       {.object = std::move(object), .weight = weight, .place = &place});
  weight_ += weight;
}

void DecodedPool::drop(Place& place) {
  std::list<Held> leaving;
  const std::scoped_lock lock(mutex_);
  if (place != held_.end()) move_out(place, leaving);
}

void DecodedPool::make_room() {
  std::list<Held> leaving;
  const std::scoped_lock lock(mutex_);
  if (held_.empty()) return;
  const std::size_t most = limit() - std::min(held_.front().weight, limit() / 16);
  while (weight_ > most) move_out(*held_.back().place, leaving);
}

void DecodedPool::move_out(Place& place, std::list<Held>& leaving) {
  weight_ -= place->weight;
  leaving.splice(leaving.end(), held_, place);
  place = held_.end();
}

void DecodedPool::raise_budget(std::size_t budget) {
  const std::scoped_lock lock(mutex_);
  budget_ = std::max(budget_, budget);
}

void DecodedPool::use_part_of_budget(double part) {
  std::list<Held> leaving;
  const std::scoped_lock lock(mutex_);
  part_ = part;
  while (weight_ > limit()) move_out(*held_.back().place, leaving);
}

std::size_t DecodedPool::limit() const {
  return part_ < 1 ? static_cast<std::size_t>(static_cast<double>(budget_) * part_) : budget_;
}

std::size_t DecodedPool::budget() const {
  const std::scoped_lock lock(mutex_);
  return budget_;
}

std::size_t DecodedPool::weight() const {
  const std::scoped_lock lock(mutex_);
  return weight_;
}

}  // namespace kubeloop::detail
