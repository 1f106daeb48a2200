// What the handlers of all webhooks have in common.
#pragma once

#include <functional>
#include <kubeloop/client/client.hpp>
#include <type_traits>

namespace kubeloop {

/// Thrown by a handler to refuse a request, with a message for whoever sent it. The message of any
/// other exception goes only to the log.
class Denial : public Error {
 public:
  using Error::Error;
};

/// A handler's way to the outside. It is valid until the handler ends.
class WebhookContext {
 public:
  /// The manager makes one for each request. A test can make one, to call a handler directly.
  WebhookContext(Client client, Logger log) : client_(std::move(client)), log_(std::move(log)) {}
  WebhookContext(const WebhookContext&) = delete;
  WebhookContext& operator=(const WebhookContext&) = delete;

  /// Reads live, on every replica. It asks for token and access reviews too, but refuses any other
  /// write unless `WebhookOptions::side_effects` allows it.
  [[nodiscard]] const Client& client() const { return client_; }
  /// Its lines name the webhook and the request.
  [[nodiscard]] const Logger& log() const { return log_; }

 private:
  Client client_;
  Logger log_;
};

namespace detail {

/// An argument that a handler is there to change.
template <class Argument>
concept ChangedObject = !std::is_const_v<std::remove_reference_t<Argument>> &&
                        WholeObject<std::remove_reference_t<Argument>>;

template <class Argument>
using TemporaryIfChanged =
    std::conditional_t<ChangedObject<Argument>, std::remove_reference_t<Argument>, Argument>;

template <class Given, class Result>
concept HandlerResult = std::same_as<Given, Task<Result>> || std::convertible_to<Given, Result>;

}  // namespace detail

/// A coroutine that gives `Task<Result>`, or a plain function that gives `Result`. It is kept as
/// long as the manager, so a lambda may capture. Calls run on the manager's loop, and overlap
/// where they await.
template <class Result, class... Arguments>
class WebhookHandler {
 public:
  WebhookHandler() = default;

  /// Implicit, so that a lambda can stand where a handler is wanted. One that takes a copy of the
  /// object that it is to change does not compile.
  template <std::invocable<Arguments...> Function>
    requires(!std::same_as<Function, WebhookHandler>) &&
            detail::HandlerResult<std::invoke_result_t<Function&, Arguments...>, Result>
  WebhookHandler(Function function) {  // NOLINT(google-explicit-constructor)
    if constexpr ((detail::ChangedObject<Arguments> || ...)) {
      static_assert(!std::invocable<Function&, detail::TemporaryIfChanged<Arguments>...>,
                    "this handler must take the object that it changes as T&. Changes to a copy "
                    "would be lost.");
    }
    if constexpr (std::same_as<std::invoke_result_t<Function&, Arguments...>, Task<Result>>) {
      call_ = std::move(function);
    } else {
      call_ = [plain = std::move(function)](Arguments... arguments) mutable -> Task<Result> {
        co_return plain(arguments...);
      };
    }
  }

  /// False for a handler that was not set.
  explicit operator bool() const { return static_cast<bool>(call_); }
  /// Calls the function. The handler and the arguments must outlive the task.
  Task<Result> operator()(Arguments... arguments) const { return call_(arguments...); }

 private:
  std::function<Task<Result>(Arguments...)> call_;
};

}  // namespace kubeloop
