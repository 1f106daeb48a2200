#include "support/socket_loop.hpp"

#include <cstdio>
#include <cstdlib>
#include <kubeloop/loop/manual_loop.hpp>
#include <stdexcept>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "loop/children.hpp"

namespace kubeloop::test {

struct SocketLoop::State {
  explicit State(Clock clock)
      : manual(clock == Clock::held ? std::make_unique<ManualLoop>() : nullptr) {}

  /// Runs in place of `context`, if there is one.
  std::unique_ptr<ManualLoop> manual;
  boost::asio::io_context context{1};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work{
      context.get_executor()};
  Loop loop = manual ? manual->loop() : Loop(context.get_executor());
  std::shared_ptr<detail::Children> background =
      std::make_shared<detail::Children>(loop.executor());

  void step() {
    if (!manual) {
      context.run_one_for(std::chrono::milliseconds(20));
    } else if (!manual->run_one() &&
               !manual->fire_next_alarm(loop.after(std::chrono::seconds(2)))) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  /// False if a minute was not enough.
  bool run_until(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (!condition()) {
      if (std::chrono::steady_clock::now() > deadline) return false;
      step();
    }
    return true;
  }

  /// Going on without a cancelled task would leave it with dangling references.
  void await_cancelled(const std::function<bool()>& ended) {
    try {
      if (run_until(ended)) return;
      std::fputs("a cancelled task did not end\n", stderr);
    } catch (const std::exception& error) {
      std::fputs(error.what(), stderr);
    }
    std::abort();
  }
};

SocketLoop::Background::Background(SocketLoop& loop, Task<> task)
    : loop_(loop), handle_(loop.state_->background->spawn(std::move(task))) {}

SocketLoop::Background::~Background() { stop(); }

void SocketLoop::Background::stop() {
  handle_.cancel();
  loop_.state_->await_cancelled([this] { return done(); });
}

SocketLoop::SocketLoop(Clock clock) : state_(std::make_unique<State>(clock)) {}

SocketLoop::~SocketLoop() = default;

const Loop& SocketLoop::loop() const { return state_->loop; }

void SocketLoop::run_until(const std::function<bool()>& condition) {
  const bool met = state_->run_until([&] {
    state_->background->rethrow_failure();
    return condition();
  });
  if (!met) throw std::runtime_error("what the test waits for did not happen within a minute");
}

void SocketLoop::run_ready() {
  if (state_->manual) state_->manual->run_until_idle();
  state_->context.poll();
  state_->background->rethrow_failure();
}

void SocketLoop::advance(Duration duration) {
  if (!state_->manual) throw std::logic_error("only a held clock can be advanced");
  state_->manual->advance(duration);
  state_->background->rethrow_failure();
}

void SocketLoop::finish(Task<> task) {
  const auto tasks = std::make_shared<detail::Children>(loop().executor());
  tasks->spawn(std::move(task));
  const auto ended = [&tasks] { return tasks->empty(); };
  try {
    run_until(ended);
  } catch (...) {
    tasks->cancel();
    state_->await_cancelled(ended);
    throw;
  }
  tasks->rethrow_failure();
}

}  // namespace kubeloop::test
