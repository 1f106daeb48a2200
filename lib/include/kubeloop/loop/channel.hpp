#pragma once

#include <cstddef>
#include <deque>
#include <kubeloop/base/error.hpp>
#include <kubeloop/loop/signal.hpp>

namespace kubeloop {

/// A bounded queue between the tasks of one loop. It must outlive those that wait on it.
template <class T>
class Channel {
 public:
  /// It holds up to `capacity` values. Throws InvalidArgument for 0.
  explicit Channel(std::size_t capacity) : capacity_(capacity) {
    if (capacity == 0) throw InvalidArgument("a Channel needs a capacity of at least 1");
  }

  /// Waits for room. False, and the value is dropped, if the channel is closed.
  Task<bool> send(T value) {
    while (!closed_ && values_.size() >= capacity_) co_await changed_.wait();
    if (closed_) co_return false;
    values_.push_back(std::move(value));
    changed_.notify_all();
    co_return true;
  }

  /// Waits for a value. Empty once the channel is closed and drained.
  Task<std::optional<T>> receive() {
    while (!closed_ && values_.empty()) co_await changed_.wait();
    if (values_.empty()) co_return std::nullopt;
    std::optional<T> value(std::move(values_.front()));
    values_.pop_front();
    changed_.notify_all();
    co_return value;
  }

  /// Later sends fail. What the channel holds can still be received.
  void close() {
    closed_ = true;
    changed_.notify_all();
  }

 private:
  std::size_t capacity_;
  std::deque<T> values_;
  bool closed_ = false;
  Signal changed_;
};

}  // namespace kubeloop
