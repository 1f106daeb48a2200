#include "observe/block_watch.hpp"

#include <boost/asio/execution.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>

namespace kubeloop::detail {
namespace {

struct WatchedTask {
  std::shared_ptr<BlockWatch> watch;
  std::string name;
};

/// Asio resumes a coroutine through the executor that it was spawned on, whatever it awaited.
class WatchedExecutor {
 public:
  WatchedExecutor(Executor inner, std::shared_ptr<const WatchedTask> task) noexcept
      : inner_(std::move(inner)), task_(std::move(task)) {}

  template <class Function>
  void execute(Function function) const {
    inner_.execute([task = task_, resume = std::move(function)]() mutable {
      const BlockWatch::Turn turn(*task->watch, task->name);
      std::move(resume)();
    });
  }

  template <class Property>
    requires boost::asio::can_query_v<const Executor&, Property>
  [[nodiscard]] decltype(auto) query(const Property& property) const {
    return boost::asio::query(inner_, property);
  }
  template <class Property>
    requires boost::asio::can_require_v<const Executor&, Property>
  [[nodiscard]] WatchedExecutor require(const Property& property) const {
    return {boost::asio::require(inner_, property), task_};
  }
  template <class Property>
    requires boost::asio::can_prefer_v<const Executor&, Property>
  [[nodiscard]] WatchedExecutor prefer(const Property& property) const {
    return {boost::asio::prefer(inner_, property), task_};
  }

  bool operator==(const WatchedExecutor& other) const noexcept {
    return inner_ == other.inner_ && task_ == other.task_;
  }

 private:
  Executor inner_;
  std::shared_ptr<const WatchedTask> task_;
};

}  // namespace

Executor BlockWatch::executor_for(std::string name, Executor loop) {
  return WatchedExecutor(std::move(loop), std::make_shared<const WatchedTask>(
                                              WatchedTask{shared_from_this(), std::move(name)}));
}

std::optional<std::string> BlockWatch::look(int intervals) {
  const std::scoped_lock lock(mutex_);
  if (current_ == nullptr || current_->looks_++ != intervals) return std::nullopt;
  return current_->name_;
}

BlockWatch::Turn::Turn(BlockWatch& watch, const std::string& name) : watch_(watch), name_(name) {
  const std::scoped_lock lock(watch_.mutex_);
  outer_ = std::exchange(watch_.current_, this);
}

BlockWatch::Turn::~Turn() {
  const std::scoped_lock lock(watch_.mutex_);
  watch_.current_ = outer_;
}

}  // namespace kubeloop::detail
