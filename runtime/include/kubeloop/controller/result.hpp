// How a reconcile ends.
#pragma once

#include <cstdint>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/error.hpp>
#include <kubeloop/controller/readiness.hpp>
#include <kubeloop/loop/task.hpp>
#include <optional>
#include <string>

namespace kubeloop {

namespace detail {
class Reconciliation;

/// Explains a plain `return` in a function that gives a Task.
template <class T>
struct CoReturned {
  operator Task<T>() const {  // NOLINT(google-explicit-constructor)
    static_assert(sizeof(T*) == 0, "a function that gives a Task ends with co_return, not return");
    return {};
  }
  bool operator==(const CoReturned&) const = default;
};
}  // namespace detail

/// The end of a reconcile that succeeded. To fail, throw: the key is then retried with backoff.
///
/// The key runs again when something changes, and after `delay` at the latest. `ready` and
/// `waiting` also set the condition Ready, for a controller with `keeps_ready_condition()`.
class [[nodiscard]] Result : public detail::CoReturned<Result> {
 public:
  /// The object is what its spec asks for: Ready becomes True.
  static Result ready() { return Result(std::nullopt, Says::ready); }
  static Result ready(Duration delay) { return Result(delay, Says::ready); }
  /// It is not there yet: Ready becomes False. `reason` is a word in CamelCase.
  static Result waiting(std::string reason, std::string message = {}) {
    return Result(std::nullopt, Says::waiting, std::move(reason), std::move(message));
  }
  static Result waiting(std::string reason, std::string message, Duration delay) {
    return Result(delay, Says::waiting, std::move(reason), std::move(message));
  }
  /// It waits for a child: the reason and the message are those that `readiness` gave, also where
  /// that has failed.
  template <std::same_as<Readiness> State>
  static Result waiting(const State& child) {
    return waiting(child.reason, child.message);
  }
  template <std::same_as<Readiness> State>
  static Result waiting(const State& child, Duration delay) {
    return waiting(child.reason, child.message, delay);
  }
  /// `done` and `after` say nothing of the object, as when it is paused: Ready stays as it is.
  static Result done() { return Result(std::nullopt, Says::nothing); }
  static Result after(Duration delay) { return Result(delay, Says::nothing); }

  bool operator==(const Result&) const = default;

 private:
  friend class detail::Reconciliation;
  enum class Says : std::uint8_t { nothing, ready, waiting };

  explicit Result(std::optional<Duration> delay, Says says, std::string reason = {},
                  std::string message = {})
      : delay_(delay), says_(says), reason_(std::move(reason)), message_(std::move(message)) {}

  std::optional<Duration> delay_;
  Says says_;
  std::string reason_;
  std::string message_;
};

/// The end of a `finalize` that did not fail.
class [[nodiscard]] Finalization : public detail::CoReturned<Finalization> {
 public:
  /// All is cleaned up: remove the finalizer, so that the object can go.
  static Finalization release() { return {true, std::nullopt}; }
  /// Keep the object, and finalize again when something changes.
  static Finalization wait() { return {false, std::nullopt}; }
  /// Keep the object, and finalize again after `delay` at the latest.
  static Finalization after(Duration delay) { return {false, delay}; }

 private:
  friend class detail::Reconciliation;
  Finalization(bool released, std::optional<Duration> delay) : released_(released), delay_(delay) {}

  bool released_;
  std::optional<Duration> delay_;
};

/// A failure that no retry can mend, such as a spec that makes no sense. The key runs again only
/// when something changes.
class TerminalError : public Error {
 public:
  using Error::Error;
};

/// A failure that knows when to try again. It replaces the backoff for this once.
class RetryError : public Error {
 public:
  /// The reconcile counts as failed, with this message.
  RetryError(const std::string& message, Duration delay) : Error(message), delay_(delay) {}
  /// How long the key waits before it runs again, unless something changes.
  [[nodiscard]] Duration delay() const { return delay_; }

 private:
  Duration delay_;
};

}  // namespace kubeloop
