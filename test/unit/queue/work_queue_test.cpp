#include <algorithm>
#include <kubeloop/base/error.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/queue/work_queue.hpp>
#include <limits>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace kubeloop::work_queue_test {
namespace {

using namespace std::chrono_literals;
using Queue = WorkQueue<std::string>;

struct Fixture {
  /// Finishes every key that can run, and gives them in order.
  std::string drain() {
    std::string keys;
    while (const auto item = queue.try_get()) keys += item->key();
    return keys;
  }

  ManualLoop manual;
  Queue queue{manual.loop()};
};

/// Holds the item that it gets, so that one worker cannot do the work of another.
Task<> get_into(Queue& queue, std::optional<Queue::Item>& item) { item = co_await queue.get(); }

Task<> count_cancellation(Task<std::optional<Queue::Item>> get, int& count) {
  try {
    co_await std::move(get);
  } catch (const std::exception& error) {
    if (is_cancellation(error)) ++count;
  }
}

template <class Item>
std::string key_or_none(const std::optional<Item>& item) {
  return item ? item->key() : "none";
}

TEST_CASE_METHOD(Fixture, "a key waits once, in the place of its first add", "[queue]") {
  for (const auto* key : {"a", "b", "a", "c", "b"}) queue.add(key);
  CHECK(queue.size() == 3);
  CHECK(drain() == "abc");
}

TEST_CASE_METHOD(Fixture, "a key added while it runs is handed out once more, afterwards",
                 "[queue]") {
  queue.add("a");
  auto item = queue.try_get();
  queue.add("a");
  queue.add("a");
  queue.add("b");
  CHECK(queue.running() == 1);
  CHECK(drain() == "b");
  queue.add("c");
  item.reset();
  CHECK(drain() == "ac");
}

TEST_CASE_METHOD(Fixture, "higher priorities go first, and a key keeps its highest", "[queue]") {
  queue.add("a", std::numeric_limits<int>::min());
  queue.add("b", -100);
  queue.add("c");
  queue.add("d", std::numeric_limits<int>::max());
  queue.add("d", -100);
  queue.add("b");
  CHECK(drain() == "dcba");
}

TEST_CASE_METHOD(Fixture, "a priority does not carry over to the next run", "[queue]") {
  queue.add("a", 5);
  auto item = queue.try_get();
  queue.add("a", -5);
  CHECK((item && item->priority() == 5));
  item.reset();
  item = queue.try_get();
  CHECK((item && item->priority() == -5));
}

TEST_CASE_METHOD(Fixture, "of two delays the earlier wins", "[queue]") {
  queue.add_after("a", 10s);
  queue.add_after("a", 5s);
  queue.add_after("a", 20s);
  manual.advance(5s - 1ns);
  CHECK(drain().empty());
  manual.advance(1ns);
  CHECK(drain() == "a");
  CHECK_FALSE(manual.fire_next_alarm());
}

TEST_CASE_METHOD(Fixture, "an add ends a delay, and leaves no alarm behind", "[queue]") {
  queue.add_after("a", GENERATE(Duration(10s), forever));
  CHECK(queue.delayed() == 1);
  queue.add("a");
  queue.add_after("a", 1s);
  CHECK(queue.delayed() == 0);
  CHECK(drain() == "a");
  CHECK_FALSE(manual.fire_next_alarm());
}

TEST_CASE_METHOD(Fixture, "a failing key waits twice as long each time, until forgotten",
                 "[queue]") {
  const auto next_wait = [&] {
    const TimePoint start = manual.loop().now();
    queue.add_rate_limited("a");
    CHECK(key_or_none(manual.run(queue.get())) == "a");
    return manual.loop().now() - start;
  };
  for (const Duration wait : {5ms, 10ms, 20ms}) CHECK(next_wait() == wait);
  CHECK(queue.retries("a") == 3);
  CHECK(queue.retries("b") == 0);
  queue.forget("a");
  CHECK(next_wait() == 5ms);
}

TEST_CASE_METHOD(Fixture, "retries are counted apart from plain timers", "[queue]") {
  queue.add_after("timer", 1h);
  queue.add_rate_limited("failed");
  queue.retry_after("told to wait", 1min);
  CHECK(queue.delayed() == 3);
  CHECK(queue.backing_off() == 2);
  manual.advance(1s);
  CHECK(queue.backing_off() == 1);
  queue.add("told to wait");
  CHECK(queue.backing_off() == 0);
  CHECK(queue.delayed() == 1);
}

TEST_CASE_METHOD(Fixture, "waiting workers get one key each, in turn", "[queue]") {
  std::vector<std::optional<Queue::Item>> items(3);
  for (auto& item : items) manual.spawn(get_into(queue, item));
  manual.run_until_idle();
  queue.add("a");
  queue.add("b");
  manual.run_until_idle();
  CHECK(key_or_none(items[0]) == "a");
  CHECK(key_or_none(items[1]) == "b");
  CHECK(key_or_none(items[2]) == "none");

  queue.add("a");
  items[0].reset();
  manual.run_until_idle();
  CHECK(key_or_none(items[2]) == "a");
}

TEST_CASE_METHOD(Fixture, "a cancelled worker neither loses a key nor its wake-up", "[queue]") {
  std::optional<Queue::Item> first;
  std::optional<Queue::Item> second;
  const auto cancelled = manual.spawn(get_into(queue, first));
  manual.spawn(get_into(queue, second));
  manual.run_until_idle();
  SECTION("cancelled before the add") {
    cancelled.cancel();
    queue.add("a");
  }
  SECTION("cancelled after the add") {
    queue.add("a");
    cancelled.cancel();
  }
  manual.run_until_idle();
  CHECK(cancelled.done());
  CHECK(key_or_none(first ? first : second) == "a");
  CHECK(queue.running() == 1);
  manual.stop();
}

TEST_CASE_METHOD(Fixture, "a worker that finds its key taken goes on waiting", "[queue]") {
  std::optional<Queue::Item> item;
  const auto worker = manual.spawn(get_into(queue, item));
  manual.run_until_idle();
  queue.add("a");
  CHECK(drain() == "a");
  manual.run_until_idle();
  CHECK_FALSE(worker.done());
  queue.add("b");
  manual.run_until_idle();
  CHECK(key_or_none(item) == "b");
}

TEST_CASE_METHOD(Fixture, "a get that timed out leaves the queue usable", "[queue]") {
  queue.add_after("a", 2s);
  CHECK_THROWS_AS(manual.run(with_timeout(1s, queue.get())), TimeoutError);
  CHECK(key_or_none(manual.run(queue.get())) == "a");
}

TEST_CASE_METHOD(Fixture, "shutting down drops the backlog and ends every get", "[queue]") {
  queue.add("running");
  auto item = queue.try_get();
  std::optional<Queue::Item> late;
  const auto first = manual.spawn(get_into(queue, late));
  const auto second = manual.spawn(get_into(queue, late));
  manual.run_until_idle();
  queue.add("running");
  queue.add("due");
  queue.add_rate_limited("delayed");

  queue.shut_down();
  queue.add("ignored");
  queue.add_rate_limited("ignored");
  CHECK(key_or_none(item) == "running");
  item.reset();
  manual.run_until_idle();
  CHECK((first.done() && second.done()));
  CHECK_FALSE(late.has_value());
  CHECK_FALSE(manual.run(queue.get()).has_value());
  CHECK(queue.size() + queue.running() + queue.delayed() + queue.backing_off() == 0);
  CHECK_FALSE(manual.fire_next_alarm());
}

TEST_CASE("destroying a queue cancels its gets and its alarm", "[queue]") {
  ManualLoop manual;
  auto queue = std::make_unique<Queue>(manual.loop());
  int cancelled = 0;
  manual.spawn(count_cancellation(queue->get(), cancelled));
  manual.spawn(count_cancellation(queue->get(), cancelled));
  manual.run_until_idle();
  queue->add("a");
  queue->add_after("b", 1s);
  queue.reset();
  manual.advance(1min);
  CHECK(cancelled == 2);
}

TEST_CASE("a queue keeps nothing of a key that is finished and forgotten", "[queue]") {
  ManualLoop manual;
  WorkQueue<std::shared_ptr<int>> queue(manual.loop());
  const auto key = std::make_shared<int>();
  queue.add(key);
  queue.try_get();
  CHECK(key.use_count() == 1);

  queue.add_rate_limited(key);
  manual.run(queue.get());
  CHECK(key.use_count() == 2);
  queue.forget(key);
  CHECK(key.use_count() == 1);
}

TEST_CASE("rate limiters give the delays that they promise", "[queue]") {
  const TimePoint now{};
  const auto exponential = exponential_limiter(1s, 5s);
  CHECK(exponential(0, now) == 1s);
  CHECK(exponential(2, now) == 4s);
  CHECK(exponential(3, now) == 5s);
  CHECK(exponential_limiter(1ns, forever)(std::numeric_limits<int>::max(), now) == forever);

  const auto both = max_limiter({exponential_limiter(1s, 1h), token_bucket_limiter(0.1, 2)});
  CHECK(both(0, now) == 1s);
  CHECK(both(1, now) == 2s);
  CHECK(both(0, now) == 10s);
  CHECK(both(5, now) == 32s);
  CHECK(both(0, now) == 30s);
}

TEST_CASE("impossible rate limiters are refused", "[queue]") {
  CHECK_THROWS_AS(exponential_limiter(0s, 1s), InvalidArgument);
  CHECK_THROWS_AS(exponential_limiter(2s, 1s), InvalidArgument);
  CHECK_THROWS_AS(token_bucket_limiter(0, 1), InvalidArgument);
  CHECK_THROWS_AS(max_limiter({}), InvalidArgument);
  CHECK_THROWS_AS(max_limiter({nullptr}), InvalidArgument);
  CHECK_THROWS_AS(Queue(ManualLoop().loop(), {.rate_limiter = nullptr}), InvalidArgument);
}

/// The queue's contract in the plainest form: lists that are scanned from the front.
struct Model {
  struct Wait {
    int key;
    int priority;
    Duration until;
    bool failed;
  };

  void add(Wait wanted) {
    if (const auto old = std::ranges::find(due, wanted.key, &Wait::key); old != due.end()) {
      if (wanted.priority <= old->priority) return;
      due.erase(old);
      wanted.until = now;
    }
    if (const auto old = std::ranges::find(delayed, wanted.key, &Wait::key); old != delayed.end()) {
      wanted.priority = old->priority = std::max(old->priority, wanted.priority);
      wanted.failed = old->failed = old->failed || wanted.failed;
      if (old->until <= wanted.until) return;
      delayed.erase(old);
    }
    delayed.insert(std::ranges::upper_bound(delayed, wanted.until, {}, &Wait::until), wanted);
    advance(0s);
  }

  void advance(Duration duration) {
    now += duration;
    for (; !delayed.empty() && delayed.front().until <= now; delayed.erase(delayed.begin())) {
      due.push_back(delayed.front());
    }
  }

  std::vector<Wait> due;
  std::vector<Wait> delayed;
  std::map<int, int> retries;
  Duration now{};
};

/// Does the same random things to a queue and to the model.
class Comparison {
 public:
  explicit Comparison(unsigned seed) : random_(seed) {}

  void step() {
    const int key = below(8);
    const int priority = below(3) - 1;
    switch (below(8)) {
      case 0:
        queue_.add(key, priority);
        model_.add({key, priority, model_.now, false});
        break;
      case 1: {
        const Duration delay = below(6) * 1s;
        queue_.add_after(key, delay, priority);
        model_.add({key, priority, model_.now + delay, false});
        break;
      }
      case 2:
        queue_.add_rate_limited(key, priority);
        model_.add(
            {key, priority, model_.now + (1 << std::min(model_.retries[key]++, 2)) * 1s, true});
        break;
      case 3:
        queue_.forget(key);
        model_.retries[key] = 0;
        break;
      case 4:
        manual_.advance(1s);
        model_.advance(1s);
        break;
      case 5:
        held_.erase(key);
        break;
      default:
        take();
    }
    const auto failed = std::ranges::count(model_.delayed, true, &Model::Wait::failed);
    REQUIRE(queue_.size() == model_.due.size());
    REQUIRE(queue_.delayed() == model_.delayed.size());
    REQUIRE(queue_.backing_off() == static_cast<std::size_t>(failed));
    REQUIRE(queue_.running() == held_.size());
    REQUIRE(queue_.retries(key) == model_.retries[key]);
  }

 private:
  int below(unsigned limit) { return static_cast<int>(random_() % limit); }

  void take() {
    auto best = model_.due.end();
    for (auto wait = model_.due.begin(); wait != model_.due.end(); ++wait) {
      if (held_.contains(wait->key)) continue;
      if (best == model_.due.end() || wait->priority > best->priority) best = wait;
    }
    auto item = queue_.try_get();
    REQUIRE(item.has_value() == (best != model_.due.end()));
    if (!item) return;
    REQUIRE(item->key() == best->key);
    REQUIRE(item->priority() == best->priority);
    if (below(2) == 0) held_.emplace(best->key, std::move(*item));
    model_.due.erase(best);
  }

  std::mt19937 random_;
  ManualLoop manual_;
  WorkQueue<int> queue_{manual_.loop(), {.rate_limiter = exponential_limiter(1s, 4s)}};
  std::map<int, WorkQueue<int>::Item> held_;
  Model model_;
};

TEST_CASE("a queue agrees with a simple model over random histories", "[queue]") {
  for (unsigned seed = 1; seed <= 40; ++seed) {
    Comparison comparison(seed);
    for (int step = 0; step < 500; ++step) {
      CAPTURE(seed, step);
      comparison.step();
    }
  }
}

}  // namespace
}  // namespace kubeloop::work_queue_test
