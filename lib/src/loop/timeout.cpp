#include <fmt/core.h>

#include <kubeloop/loop/timeout.hpp>

#include "loop/children.hpp"

namespace kubeloop::detail {
namespace {

Task<> note_completion(Task<> task, bool& completed) {
  co_await std::move(task);
  completed = true;
}

Task<> run_limited(Duration limit, Task<> task, Children::OnCancel on_cancel) {
  const Loop loop(co_await boost::asio::this_coro::executor);
  const auto children = std::make_shared<Children>(loop.executor());
  bool completed = false;
  bool expired = false;
  Alarm alarm;
  if (limit != forever) {
    alarm = loop.call_at(loop.after(limit), [&] {
      expired = true;
      children->cancel();
    });
  }
  children->spawn(note_completion(std::move(task), completed));
  co_await children->join(on_cancel);
  if (completed) co_return;

  const auto state = co_await boost::asio::this_coro::cancellation_state;
  const bool cancelled = on_cancel == Children::OnCancel::pass_on &&
                         state.cancelled() != boost::asio::cancellation_type::none;
  if (cancelled || !expired) throw_cancelled();
  throw TimeoutError(
      fmt::format("timed out after {:g}s", std::chrono::duration<double>(limit).count()));
}

}  // namespace

Task<> run_with_timeout(Duration limit, Task<> task) {
  return run_limited(limit, std::move(task), Children::OnCancel::pass_on);
}

Task<> run_with_cleanup(Task<> task, Task<> cleanup, Duration limit) {
  std::exception_ptr failure;
  try {
    co_await std::move(task);
  } catch (...) {
    failure = std::current_exception();
  }
  const bool throwing = co_await boost::asio::this_coro::throw_if_cancelled();
  co_await boost::asio::this_coro::throw_if_cancelled(false);
  try {
    co_await run_limited(limit, std::move(cleanup), Children::OnCancel::ignore);
  } catch (...) {
    if (!failure || is_cancellation(failure)) failure = std::current_exception();
  }
  co_await boost::asio::this_coro::throw_if_cancelled(throwing);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kubeloop::detail
