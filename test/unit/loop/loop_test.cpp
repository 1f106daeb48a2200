#include <future>
#include <kubeloop/loop/async_mutex.hpp>
#include <kubeloop/loop/blocking.hpp>
#include <kubeloop/loop/channel.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <thread>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "support/catch.hpp"

namespace kubeloop::loop_test {
namespace {

using namespace std::chrono_literals;

Task<> note_after(Duration delay, std::string& trace, char mark) {
  co_await sleep_for(delay);
  trace += mark;
}

Task<int> value_after(Duration delay, int value) {
  co_await sleep_for(delay);
  co_return value;
}

Task<> fail_after(Duration delay, std::string message) {
  co_await sleep_for(delay);
  throw Error(message);
}

TEST_CASE("virtual time runs things when they are due, ties in order", "[loop]") {
  std::string trace;
  ManualLoop manual;
  const WallTime start = manual.loop().wall_time();
  manual.spawn(note_after(2h, trace, 'c'));
  manual.spawn(note_after(1h, trace, 'a'));
  manual.spawn(note_after(1h, trace, 'b'));
  manual.advance(90min);
  CHECK(trace == "ab");
  CHECK(manual.loop().wall_time() - start == 90min);
  manual.advance(30min);
  CHECK(trace == "abc");
}

TEST_CASE("the seed alone decides the random numbers", "[loop]") {
  const auto first = [](std::uint64_t seed) { return ManualLoop({.seed = seed}).loop().random(); };
  CHECK(first(7) == first(7));
  CHECK(first(7) != first(8));
  const ManualLoop manual;
  for (int draw = 0; draw < 100; ++draw) {
    const Duration delay = manual.loop().jitter(1s, 0.5);
    REQUIRE((delay >= 1s && delay <= 1500ms));
  }
  CHECK(manual.loop().jitter(forever, 1) == forever);
}

TEST_CASE("a task that can never end is an error, not a hang", "[loop]") {
  ManualLoop manual;
  Signal never;
  CHECK_THROWS_WITH(manual.run(never.wait()), mentions("will not happen"));
}

TEST_CASE("a group's first failure cancels the rest and is thrown once they have ended", "[loop]") {
  std::string trace;
  ManualLoop manual;
  CHECK_THROWS_WITH(
      manual.run(run_all(with_cleanup(note_after(1h, trace, 'x'), note_after(2s, trace, 'c')),
                         fail_after(1s, "first"), fail_after(2s, "second"))),
      "first");
  CHECK(trace == "c");
}

TEST_CASE("cancelling one task of a group leaves the others", "[loop]") {
  std::string trace;
  ManualLoop manual;
  manual.run(with_task_group([&](TaskGroup& group) -> Task<> {
    const TaskHandle unstarted = group.spawn(note_after(0s, trace, 'u'));
    unstarted.cancel();
    const TaskHandle slow = group.spawn(note_after(5s, trace, 's'));
    group.spawn(note_after(9s, trace, 'k'));
    co_await sleep_for(1s);
    slow.cancel();
    co_await sleep_for(1s);
    CHECK(slow.done());
  }));
  CHECK(trace == "k");
}

TEST_CASE("a group that cancels itself ends quietly", "[loop]") {
  std::string trace;
  ManualLoop manual;
  manual.run(with_task_group([&](TaskGroup& group) -> Task<> {
    group.spawn(note_after(1s, trace, 'x'));
    group.cancel();
    co_return;
  }));
  CHECK(trace.empty());
}

TEST_CASE("a cancelled caller gets its cancellation, after the group has ended", "[loop]") {
  std::string trace;
  ManualLoop manual;
  const auto caller = [&]() -> Task<> {
    try {
      co_await run_all(with_cleanup(sleep_for(1h), note_after(1s, trace, 'c')));
    } catch (const std::exception& error) {
      trace += is_cancellation(error) ? '!' : '?';
    }
  };
  const TaskHandle handle = manual.spawn(caller());
  manual.advance(1s);
  handle.cancel();
  manual.advance(1s);
  CHECK(trace == "c!");
}

TEST_CASE("with_timeout gives the result, the failure, or TimeoutError", "[loop]") {
  ManualLoop manual;
  CHECK(manual.run(with_timeout(2s, value_after(1s, 7))) == 7);
  CHECK(manual.run(with_timeout(forever, value_after(24h, 8))) == 8);
  CHECK_THROWS_WITH(manual.run(with_timeout(2s, fail_after(1s, "own"))), "own");
  const TimePoint start = manual.loop().now();
  CHECK_THROWS_AS(manual.run(with_timeout(2s, value_after(1h, 7))), TimeoutError);
  CHECK(manual.loop().now() - start == 2s);
  CHECK_THROWS_WITH(manual.run(with_timeout(1s, with_timeout(5s, sleep_for(1h)))),
                    "timed out after 1s");
}

TEST_CASE("with_cleanup always cleans up, within its own limit", "[loop]") {
  std::string trace;
  ManualLoop manual;
  CHECK(manual.run(with_cleanup(value_after(1s, 3), note_after(1s, trace, 'a'))) == 3);
  CHECK_THROWS_WITH(manual.run(with_cleanup(fail_after(1s, "task"), fail_after(1s, "cleanup"))),
                    "task");
  CHECK_THROWS_AS(manual.run(with_cleanup(sleep_for(1s), sleep_for(1h), 5s)), TimeoutError);
  // Cancellation that arrives during the clean-up does not cut it short.
  manual.run(with_timeout(2s, with_cleanup(sleep_for(1s), note_after(5s, trace, 'b'))));
  CHECK(trace == "ab");
}

TEST_CASE("a signal's wait tells a notification from its deadline", "[loop]") {
  ManualLoop manual;
  Signal signal;
  CHECK_FALSE(manual.run(signal.wait_until(manual.loop().after(1s))));
  const Alarm alarm = manual.loop().call_at(manual.loop().after(1s), [&] { signal.notify_all(); });
  CHECK(manual.run(signal.wait_until(manual.loop().after(2s))));
}

TEST_CASE("a full channel holds its sender back, and drains after it is closed", "[loop]") {
  Channel<int> channel(2);
  int sent = 0;
  const auto sender = [&]() -> Task<> {
    while (co_await channel.send(sent)) ++sent;
  };
  ManualLoop manual;
  manual.spawn(sender());
  manual.run_until_idle();
  CHECK(sent == 2);
  CHECK(manual.run(channel.receive()) == 0);
  manual.run_until_idle();
  channel.close();
  CHECK(manual.run(channel.receive()) == 1);
  CHECK(manual.run(channel.receive()) == 2);
  CHECK_FALSE(manual.run(channel.receive()));
}

TEST_CASE("an async mutex admits one task at a time, and survives a cancelled waiter", "[loop]") {
  AsyncMutex mutex;
  std::string trace;
  const auto hold = [&](char mark) -> Task<> {
    const AsyncMutex::Guard guard = co_await mutex.lock();
    trace += mark;
    co_await note_after(1s, trace, mark);
  };
  ManualLoop manual;
  manual.spawn(hold('a'));
  const TaskHandle second = manual.spawn(hold('b'));
  manual.spawn(hold('c'));
  manual.run_until_idle();
  second.cancel();
  manual.advance(5s);
  CHECK(trace == "aacc");
}

TEST_CASE("blocking work leaves the loop free, and reports back", "[loop]") {
  LoopThread thread;
  std::promise<int> gift;
  const auto give = [&]() -> Task<> {
    gift.set_value(5);
    co_return;
  };
  int received = 0;
  thread.run(run_all(blocking([&, taken = gift.get_future()]() mutable { received = taken.get(); }),
                     with_cleanup(sleep_for(1ms), give())));
  CHECK(received == 5);
  CHECK_THROWS_WITH(thread.run(blocking([]() -> int { throw Error("inside"); })), "inside");
}

TEST_CASE("on a manual loop blocking runs in place, and external holds the clock", "[loop]") {
  ManualLoop manual;
  CHECK(manual.run(blocking([] { return std::this_thread::get_id(); })) ==
        std::this_thread::get_id());
  boost::asio::steady_timer real(manual.loop().executor(), 5ms);
  const TimePoint start = manual.loop().now();
  manual.run(with_timeout(1ns, external(real.async_wait(boost::asio::use_awaitable))));
  CHECK(manual.loop().now() == start);
}

TEST_CASE("a loop thread's stop waits for clean-ups and reports a failure", "[loop]") {
  std::string trace;
  LoopThread thread;
  thread.spawn(with_cleanup(sleep_for(1h), note_after(1ms, trace, 'c')));
  thread.spawn(with_cleanup(sleep_for(1h), fail_after(1ms, "late")));
  thread.run(sleep_for(1ms));
  CHECK_THROWS_WITH(thread.stop(), "late");
  CHECK(trace == "c");
  CHECK_THROWS_AS(thread.run(yield()), InvalidArgument);
}

TEST_CASE("tasks that are still waiting die with their io_context", "[loop]") {
  const auto witness = std::make_shared<int>();
  const auto hold = [](std::shared_ptr<int> /*held*/) -> Task<> {
    Signal never;
    co_await run_all(never.wait(), with_timeout(1h, sleep_for(2h)));
  };
  {
    boost::asio::io_context context;
    boost::asio::co_spawn(context, hold(witness), boost::asio::detached);
    context.poll();
    CHECK(witness.use_count() == 2);
  }
  CHECK(witness.use_count() == 1);
}

}  // namespace
}  // namespace kubeloop::loop_test
