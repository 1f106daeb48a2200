#pragma once

#include <kubeloop/base/compiler.hpp>
// Boost 1.81's awaitable.hpp needs <utility> before it.
#include <exception>
#include <optional>
#include <utility>

#include <boost/asio/awaitable.hpp>

namespace kubeloop {

/// A coroutine that starts when it is awaited. Any Asio operation can be awaited inside one.
///
/// A cancelled task sees an exception from the `co_await` that it is in, and from every later one.
/// That exception is not a `kubeloop::Error`, so `catch (const Error&)` lets it pass.
template <class T = void>
using Task = boost::asio::awaitable<T>;

/// What runs a Loop's work: that of an `io_context` with one thread, or a strand.
using Executor = boost::asio::any_io_executor;

/// Whether the exception is the one that ends a cancelled task.
bool is_cancellation(const std::exception& error);
bool is_cancellation(const std::exception_ptr& error);

/// Throws the exception that ends a cancelled task.
[[noreturn]] void throw_cancelled();

namespace detail {

template <class T>
Task<> store_result(Task<T> task, std::optional<T>& result) {
  result.emplace(co_await std::move(task));
}

/// Lets `wrap`, a function from Task<> to Task<>, serve tasks of any result type.
template <class T, class Wrap>
Task<T> wrapped(Task<T> task, Wrap wrap) {
  if constexpr (std::is_void_v<T>) {
    co_await wrap(std::move(task));
  } else {
    std::optional<T> result;
    co_await wrap(store_result(std::move(task), result));
    co_return std::move(result).value();
  }
}

/// Lets `run`, a function that runs a Task<> to its end, serve tasks of any result type.
template <class T, class Run>
T result_of(Task<T> task, Run run) {
  if constexpr (std::is_void_v<T>) {
    run(std::move(task));
  } else {
    std::optional<T> result;
    run(store_result(std::move(task), result));
    return std::move(result).value();
  }
}

}  // namespace detail
}  // namespace kubeloop
