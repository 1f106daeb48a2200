#include <kubeloop/loop/task_group.hpp>

#include "loop/children.hpp"

namespace kubeloop {
namespace {

Task<> run_group_body(const std::function<Task<>(TaskGroup&)>& body, TaskGroup& group) {
  co_await body(group);
}

Task<> spawn_each(std::vector<Task<>>& tasks, TaskGroup& group) {
  for (Task<>& task : tasks) group.spawn(std::move(task));
  co_return;
}

}  // namespace

TaskHandle TaskGroup::spawn(Task<> task) { return children_.spawn(std::move(task)); }

void TaskGroup::cancel() { children_.cancel(); }

Task<> with_task_group(std::function<Task<>(TaskGroup&)> body) {
  const auto children =
      std::make_shared<detail::Children>(co_await boost::asio::this_coro::executor);
  TaskGroup group(*children);
  children->spawn(run_group_body(body, group));
  co_await children->join(detail::Children::OnCancel::pass_on);
  const auto state = co_await boost::asio::this_coro::cancellation_state;
  if (state.cancelled() != boost::asio::cancellation_type::none) throw_cancelled();
}

Task<> run_all(std::vector<Task<>> tasks) {
  co_await with_task_group([&tasks](TaskGroup& group) { return spawn_each(tasks, group); });
}

}  // namespace kubeloop
