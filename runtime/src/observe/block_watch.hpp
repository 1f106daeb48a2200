// Finds the task that keeps a loop from running anything else.
#pragma once

#include <cstdint>
#include <kubeloop/loop/task.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace kubeloop::detail {

/// Knows which of the tasks that it was given holds one loop's thread right now. They interleave,
/// so it notes every resumption. Hold it by shared_ptr.
class BlockWatch : public std::enable_shared_from_this<BlockWatch> {
 public:
  /// A task that is spawned on the result runs on `loop` under `name`, as does whatever it spawns.
  Executor executor_for(std::string name, Executor loop);

  /// Call it at intervals, from another thread. Gives a task's name, once, when it has not
  /// suspended for `intervals` of them. Looks are counted and time is not, so that a process that
  /// was stopped blames nobody when it continues.
  std::optional<std::string> look(int intervals);

  /// Marks a run from a resumption to the next suspension.
  class Turn {
   public:
    Turn(BlockWatch& watch, const std::string& name);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    friend class BlockWatch;
    BlockWatch& watch_;
    const std::string& name_;
    Turn* outer_ = nullptr;
    std::int64_t looks_ = 0;
  };

 private:
  std::mutex mutex_;
  Turn* current_ = nullptr;
};

}  // namespace kubeloop::detail
