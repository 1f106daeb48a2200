// Written against the first release, and NEVER EDITED to follow the API. If it stops compiling or
// passing, so do users' programs: change the library. What a later release adds goes in a new file.
#include <kubeloop/base/compiler.hpp>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/error.hpp>
#include <kubeloop/base/json_log.hpp>
#include <kubeloop/base/log.hpp>
#include <kubeloop/loop/async_mutex.hpp>
#include <kubeloop/loop/blocking.hpp>
#include <kubeloop/loop/channel.hpp>
#include <kubeloop/loop/loop.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/loop/task.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/queue/rate_limiter.hpp>
#include <kubeloop/queue/work_queue.hpp>

#include "support/catch.hpp"

namespace compatibility::loops {

using namespace kubeloop;
using namespace std::chrono_literals;

static_assert(std::same_as<Task<int>, boost::asio::awaitable<int>>);
static_assert(std::same_as<Duration, std::chrono::nanoseconds> && forever == Duration::max());
static_assert(std::derived_from<Error, std::runtime_error> &&
              std::derived_from<InvalidArgument, Error> && std::derived_from<DecodeError, Error> &&
              std::derived_from<TimeoutError, Error>);

struct Notebook final : LogSink {
  [[nodiscard]] bool enabled(LogLevel level) const override { return level != LogLevel::debug; }
  void write(LogLevel /*level*/, std::string_view message,
             std::span<const LogField> fields) override {
    text += message;
    for (const LogField& field : fields) text += field.key + field.value;
  }
  std::string text;
};

Task<> note(std::string& trace, char letter, Duration delay) {
  co_await sleep_for(delay);
  trace += letter;
}

TEST_CASE("released: logs", "[compatibility]") {
  const auto notebook = std::make_shared<Notebook>();
  const Logger log = Logger(notebook).with({{"n", 1}});
  log.debug("a");
  log.info("b", {{"k", "v"}});
  log.warning("c");
  log.error("d");
  log.log(LogLevel::info, "e");
  CHECK(notebook->text == "bn1kvcn1dn1en1");
  CHECK(Logger().enabled(LogLevel::warning));
  CHECK_FALSE(stderr_log_sink(LogLevel::error)->enabled(LogLevel::warning));
  CHECK(stderr_json_log_sink(LogLevel::debug)->enabled(LogLevel::debug));
}

TEST_CASE("released: loops and their clocks", "[compatibility]") {
  ManualLoop manual({.seed = 7, .start = WallTime(1h)});
  const Loop& loop = manual.loop();
  CHECK(manual.run(this_loop()).executor() == Loop(loop.executor()).executor());
  CHECK(loop.random() == ManualLoop({.seed = 7}).loop().random());
  CHECK(loop.jitter(1s, 0.5) >= 1s);

  std::string trace;
  const TimePoint due = loop.after(1s);
  const Alarm alarm = loop.call_at(due, [&] { trace += 'b'; });
  loop.post([&] { trace += 'a'; });
  CHECK(manual.run_one());
  CHECK(manual.fire_next_alarm());
  manual.run_until_idle();
  CHECK(loop.now() == due);
  manual.spawn(note(trace, 'c', 1s));
  const TaskHandle late = manual.spawn(note(trace, 'x', 1h));
  manual.advance(2s);
  late.cancel();
  manual.stop();
  CHECK(late.done());
  CHECK(loop.wall_time() == WallTime(1h + 3s));

  LoopThread thread;
  thread.spawn(sleep_for(forever));
  thread.run(note(trace, 'd', 0s));
  CHECK(thread.run(this_loop()).executor() == thread.loop().executor());
  thread.stop();
  CHECK(trace == "abcd");
}

TEST_CASE("released: tasks", "[compatibility]") {
  std::string trace;
  ManualLoop manual;
  manual.run(run_all(note(trace, 'b', 2s), note(trace, 'a', 1s)));
  manual.run(run_all(std::vector<Task<>>()));
  manual.run(with_task_group([&](TaskGroup& group) -> Task<> {
    group.spawn(note(trace, 'x', 1h));
    co_await yield();
    group.cancel();
  }));
  CHECK_THROWS_AS(
      manual.run(with_cleanup(with_timeout(1s, sleep_for(1h)), note(trace, 'c', 1s), 5s)),
      TimeoutError);
  CHECK(trace == "abc");
  CHECK(manual.run(external(blocking([] { return 4; }))) == 4);
  try {
    throw_cancelled();
  } catch (const std::exception& error) {
    CHECK((is_cancellation(error) && is_cancellation(std::current_exception())));
  }

  Channel<int> channel(1);
  CHECK(manual.run(channel.send(5)));
  channel.close();
  CHECK(manual.run(channel.receive()) == 5);
  CHECK_FALSE(manual.run(channel.receive()));

  Signal signal;
  CHECK_FALSE(manual.run(signal.wait_until(manual.loop().after(1s))));
  const TaskHandle waiting = manual.spawn(signal.wait());
  manual.run_until_idle();
  signal.notify_all();
  manual.run_until_idle();
  CHECK(waiting.done());

  AsyncMutex mutex;
  const AsyncMutex::Guard guard = manual.run(mutex.lock());
  CHECK_THROWS_AS(manual.run(with_timeout(1s, mutex.lock())), TimeoutError);
}

TEST_CASE("released: work queues", "[compatibility]") {
  const RateLimiter limiter =
      max_limiter({exponential_limiter(1s, 1min), token_bucket_limiter(10, 100)});
  CHECK(limiter(2, TimePoint()) == 4s);

  ManualLoop manual;
  WorkQueue<std::string> queue(manual.loop(), WorkQueueOptions{.rate_limiter = limiter});
  queue.add("low");
  queue.add("high", 5);
  queue.add_after("later", 1h);
  queue.add_rate_limited("failed");
  queue.retry_after("failed", 1min);
  CHECK(queue.retries("failed") == 2);
  queue.forget("failed");
  CHECK((queue.size() == 2 && queue.delayed() == 2 && queue.backing_off() == 1));
  const std::optional<WorkQueue<std::string>::Item> item = manual.run(queue.get());
  CHECK((item->key() == "high" && item->priority() == 5 && queue.running() == 1));
  queue.shut_down();
  CHECK((queue.is_shut_down() && !queue.try_get()));
}

}  // namespace compatibility::loops
