#include "observe/block_watch.hpp"

#include "observe/tagged_executor.hpp"

namespace kubeloop::detail {
namespace {

struct WatchedTask {
  std::shared_ptr<BlockWatch> watch;
  std::string name;

  template <class Function>
  void resume(Function& function) const {
    const BlockWatch::Turn turn(*watch, name);
    std::move(function)();
  }
};

using WatchedExecutor = TaggedExecutor<WatchedTask>;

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
