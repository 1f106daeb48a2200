#pragma once

#include <functional>
#include <kubeloop/object/object_key.hpp>
#include <mutex>
#include <set>

namespace kubeloop::detail {

/// Where a ControllerHandle's keys go. Thread-safe.
class Inbox {
 public:
  using Deliver = std::function<void(const ObjectKey&)>;

  void send(const ObjectKey& key) {
    const std::scoped_lock lock(mutex_);
    if (deliver_) {
      deliver_(key);
    } else {
      early_.insert(key);
    }
  }

  /// `deliver` must only post. It gets the keys that came early, too.
  void open(Deliver deliver) {
    const std::scoped_lock lock(mutex_);
    deliver_ = std::move(deliver);
    for (const ObjectKey& key : std::exchange(early_, {})) deliver_(key);
  }

  void close() {
    open([](const ObjectKey& /*dropped*/) {});
  }

 private:
  std::mutex mutex_;
  Deliver deliver_;
  std::set<ObjectKey> early_;
};

}  // namespace kubeloop::detail
