#include "observe/block_watch.hpp"

#include <kubeloop/base/error.hpp>
#include <kubeloop/loop/blocking.hpp>
#include <kubeloop/loop/timeout.hpp>

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "loop/children.hpp"
#include "support/catch.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::block_watch_test {
namespace {

using namespace std::chrono_literals;

/// A look from inside a task sees what another thread would see if the task blocked there.
struct Watched {
  test::SocketLoop loop;
  std::shared_ptr<detail::BlockWatch> watch = std::make_shared<detail::BlockWatch>();
  std::string blamed;

  Task<> watched(std::string name, Task<> task) const {
    const Executor own = loop.loop().executor();
    const auto children = std::make_shared<detail::Children>(own);
    children->spawn(std::move(task), watch->executor_for(std::move(name), own));
    co_await children->join(detail::Children::OnCancel::pass_on);
    co_await yield();  // Throws if this was cancelled.
  }
  void block(int looks) {
    for (int look = 0; look < looks; ++look) blamed += watch->look(4).value_or("");
  }
  Task<> block_after(Task<> first, int looks) {
    co_await std::move(first);
    block(looks);
  }
  Task<> block_often() {
    for (int round = 0; round < 10; ++round) co_await block_after(yield(), 4);
  }
  Task<> foreign_wait() const {
    boost::asio::steady_timer timer(loop.loop().executor(), 1ms);
    co_await timer.async_wait(boost::asio::use_awaitable);
  }
  Task<> beside_a_sleeper(Task<> task) {
    return with_task_group(
        [this, held = std::make_shared<Task<>>(std::move(task))](TaskGroup& group) -> Task<> {
          group.spawn(watched("sleeper", sleep_for(forever)));
          co_await std::move(*held);
          group.cancel();
        });
  }
};

TEST_CASE("the task that blocks is blamed once, whatever it awaited before", "[observe]") {
  Watched test;
  std::vector<Task<>> waits;
  waits.push_back(yield());
  waits.push_back(sleep_for(1ms));
  waits.push_back(blocking([] {}));
  waits.push_back(test.foreign_wait());
  for (Task<>& wait : waits) {
    test.blamed.clear();
    test.loop.run(test.beside_a_sleeper(
        test.watched("culprit", with_timeout(1h, test.block_after(std::move(wait), 20)))));
    CHECK(test.blamed == "culprit");
  }
}

TEST_CASE("a suspended task is not blamed for what else blocks its loop", "[observe]") {
  Watched test;
  test.loop.run(test.beside_a_sleeper(test.block_after(sleep_for(1ms), 20)));
  CHECK(test.blamed.empty());
}

TEST_CASE("a busy task that keeps yielding is not blamed", "[observe]") {
  Watched test;
  test.loop.run(test.watched("busy", test.block_often()));
  CHECK(test.blamed.empty());
}

TEST_CASE("a watched task can fail and be cancelled", "[observe]") {
  Watched test;
  CHECK_THROWS_WITH(test.loop.run(test.watched("a", blocking([] { throw Error("broken"); }))),
                    "broken");
  CHECK_THROWS_AS(test.loop.run(with_timeout(1ms, test.watched("a", sleep_for(forever)))),
                  TimeoutError);
}

}  // namespace
}  // namespace kubeloop::block_watch_test
