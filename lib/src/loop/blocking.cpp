#include <kubeloop/loop/blocking.hpp>
#include <thread>

#include "loop/children.hpp"
#include "loop/loop_service.hpp"

namespace kubeloop::detail {
namespace {

// Nothing cancels this task, so the thread never outlives what it refers to.
Task<> run_on_thread(std::function<void()> work) {
  const Loop loop(co_await boost::asio::this_coro::executor);
  std::exception_ptr failure;
  Wakeup finished;
  const std::jthread thread([&] {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    loop.post([&finished] { finished.fire(); });
  });
  co_await finished.wait();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

Task<> run_blocking(std::function<void()> work) {
  const Executor executor = co_await boost::asio::this_coro::executor;
  if (LoopService::of(executor).is_manual()) {
    work();
    co_return;
  }
  const auto children = std::make_shared<Children>(executor);
  children->spawn(run_on_thread(std::move(work)));
  co_await children->join(Children::OnCancel::ignore);
}

Task<> run_external(Task<> task) {
  const auto release = [](LoopService* service) { --service->external_tasks; };
  const std::unique_ptr<LoopService, decltype(release)> hold(
      &LoopService::of(co_await boost::asio::this_coro::executor), release);
  ++hold->external_tasks;
  co_await std::move(task);
}

}  // namespace kubeloop::detail
