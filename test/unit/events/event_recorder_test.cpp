#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/events/event_recorder.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include "events/event_correlator.hpp"
#include "object/names.hpp"
#include "support/catch.hpp"
#include "support/heap.hpp"
#include "support/memory_cap.hpp"
#include "support/recorded_log.hpp"
#include "support/unreliable_link.hpp"

namespace kubeloop::event_recorder_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::Event;

EventSubject pod(const std::string& name = "web") {
  return {.api_version = "v1", .kind = "Pod", .namespace_ = "default", .name = name, .uid = "u1"};
}

struct Rig {
  explicit Rig(EventRecorderOptions options = {}) : recorder(client, std::move(options)) {
    running = manual.spawn(recorder.run());
  }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() { manual.stop(); }

  void note(const std::string& message, const EventSubject& subject = pod()) {
    recorder.record(subject, EventType::normal, "Noted", message);
  }
  std::vector<Event> events() {
    manual.run_until_idle();
    return manual.run(direct.resource<Event>().list()).items;
  }
  Event only_event() {
    const std::vector<Event> all = events();
    REQUIRE(all.size() == 1);
    return all.front();
  }

  ManualLoop manual;
  test::RecordedLog log;
  std::shared_ptr<fake::ApiServer> server = std::make_shared<fake::ApiServer>(manual.loop());
  std::shared_ptr<test::UnreliableLink> link = std::make_shared<test::UnreliableLink>(server);
  Client direct{manual.loop(), server};
  Client client{manual.loop(), link, {.field_manager = "tester", .log = log.logger()}};
  EventRecorder recorder;
  TaskHandle running;
};

TEST_CASE("an Event names its object, its reporter and its time", "[events]") {
  Rig rig({.instance = "replica-1"});
  const api::core::v1::ConfigMap map{
      .metadata = {.name = "a", .namespace_ = "kube-system", .uid = "u7", .resource_version = "9"}};

  rig.recorder.record(map, EventType::warning, "Broken", "it \"broke\"\n");

  CHECK_FALSE(rig.recorder.is_idle());
  const Event event = rig.only_event();
  CHECK(rig.recorder.is_idle());
  CHECK(event.metadata.name.starts_with("a."));
  CHECK(event.metadata.namespace_ == "kube-system");
  CHECK(event.involved_object == api::core::v1::ObjectReference{.kind = "ConfigMap",
                                                                .namespace_ = "kube-system",
                                                                .name = "a",
                                                                .uid = "u7",
                                                                .api_version = "v1",
                                                                .resource_version = "9"});
  CHECK(event.type == "Warning");
  CHECK(event.reason == "Broken");
  CHECK(event.message == "it \"broke\"\n");
  CHECK(event.source.component == "tester");
  CHECK(event.reporting_instance == "replica-1");
  CHECK(event.first_timestamp == Time(rig.manual.loop().wall_time()));
  CHECK(event.count == 1);
}

TEST_CASE("an Event about a cluster-scoped object goes to the default namespace", "[events]") {
  Rig rig;
  rig.recorder.record(
      DynamicObject{.api_version = "example.com/v1", .kind = "Zone", .metadata = {.name = "z"}},
      EventType::normal, "Made", "");
  const Event event = rig.only_event();
  CHECK(event.metadata.namespace_ == "default");
  CHECK(event.involved_object.kind == "Zone");
  CHECK(event.involved_object.namespace_.empty());
}

TEST_CASE("a repeat raises the count and the last time", "[events]") {
  Rig rig;
  rig.note("same");
  rig.manual.advance(1min);
  EventSubject changed = pod();
  changed.resource_version = "2";
  rig.note("same", changed);

  const Event event = rig.only_event();
  CHECK(event.count == 2);
  CHECK(event.last_timestamp.unix_seconds() - event.first_timestamp.unix_seconds() == 60);
  CHECK(rig.link->count(HttpMethod::post) == 1);
  CHECK(rig.link->count(HttpMethod::patch) == 1);
  CHECK(rig.link->requests.size() == 2);
}

TEST_CASE("a repeat of an Event that the server has dropped makes it again", "[events]") {
  Rig rig;
  rig.note("same");
  rig.manual.run(rig.direct.resource<Event>("default").remove(rig.only_event().metadata.name));
  rig.note("same");
  CHECK(rig.only_event().count == 2);
}

TEST_CASE("Events of one instant all arrive, in order, with repeatable names", "[events]") {
  const auto names = [] {
    Rig rig;
    EventRecorder second(rig.client);
    for (const char* message : {"1", "2", "3"}) rig.note(message);
    second.record(pod(), EventType::normal, "Noted", "other");
    rig.manual.run(second.flush());
    std::string messages;
    std::vector<std::string> found;
    for (const Event& event : rig.events()) {
      found.push_back(event.metadata.name);
      if (event.message != "other") messages += event.message;
    }
    CHECK(messages == "123");
    return found;
  };
  const std::vector<std::string> first_run = names();
  CHECK(first_run.size() == 4);
  CHECK(first_run == names());
}

TEST_CASE("from the tenth message on, similar Events share one, until ten quiet minutes",
          "[events]") {
  Rig rig;
  for (int number = 1; number <= 12; ++number) rig.note("try " + std::to_string(number));
  const std::vector<Event> events = rig.events();
  REQUIRE(events.size() == 10);
  CHECK(events.back().message == "(combined from similar events): try 12");
  CHECK(events.back().count == 3);

  rig.manual.advance(10min + 1s);
  rig.note("try 13");
  CHECK(rig.events().back().message == "try 13");
}

TEST_CASE("an object gets 25 writes and then one in five minutes, and its count stays true",
          "[events]") {
  Rig rig;
  for (int round = 0; round < 100; ++round) rig.note("same");
  CHECK(rig.only_event().count == 25);
  rig.manual.advance(4min);
  rig.note("same");
  CHECK(rig.only_event().count == 25);
  rig.manual.advance(1min + 1ms);
  rig.note("same");
  CHECK(rig.only_event().count == 102);

  rig.recorder.record(pod(), EventType::warning, "Failed", "warnings have their own allowance");
  rig.note("so have other objects", pod("other"));
  CHECK(rig.events().size() == 3);
}

TEST_CASE("a full queue drops Events with one warning", "[events]") {
  Rig rig({.queue_limit = 3});
  for (int number = 0; number < 10; ++number) rig.note("x", pod("p" + std::to_string(number)));
  CHECK(rig.events().size() == 3);
  CHECK(std::ranges::count(rig.log.text(LogLevel::warning), '\n') == 1);
  CHECK_THAT(rig.log.text(LogLevel::warning), mentions("the queue is full"));
}

TEST_CASE("an Event outlasts a short outage, and is given up in a long one", "[events]") {
  Rig rig;
  rig.link->cut = true;
  rig.note("given up");
  rig.manual.run(rig.recorder.flush());
  CHECK(rig.link->requests.size() == 12);

  rig.note("kept");
  rig.manual.advance(30s);
  rig.link->cut = false;
  rig.manual.run(rig.recorder.flush());
  CHECK(rig.only_event().message == "kept");
}

TEST_CASE("a lost reply neither doubles an Event nor its count", "[events]") {
  Rig rig;
  for (const int count : {1, 2}) {
    rig.link->replies_to_lose = 1;
    rig.note("once");
    rig.manual.run(rig.recorder.flush());
    CHECK(rig.only_event().count == count);
  }
  CHECK(rig.log.text(LogLevel::warning).empty());
}

TEST_CASE("a refused Event is logged and not sent again", "[events]") {
  Rig rig;
  rig.link->intercept = [](const HttpRequest&) {
    return HttpResponse{.status = 403, .body = make_body("no events for you")};
  };
  rig.note("refused");
  rig.manual.run(rig.recorder.flush());
  CHECK(rig.link->requests.size() == 1);
  CHECK_THAT(rig.log.text(LogLevel::warning), mentions("an Event was dropped"));
}

TEST_CASE("flush writes what a cancelled run left", "[events]") {
  Rig rig;
  rig.link->reply_delay = 1s;
  rig.note("one");
  rig.note("two");
  rig.manual.run_until_idle();
  rig.running.cancel();
  rig.manual.run(rig.recorder.flush());
  CHECK(rig.events().size() == 2);
}

TEST_CASE("limits that allow no Event are refused", "[events]") {
  const EventRecorderOptions options =
      GENERATE(values<EventRecorderOptions>({{.queue_limit = 0}, {.burst = 0}, {.refill = 0s}}));
  CHECK_THROWS_AS(Rig(options), InvalidArgument);
}

TEST_CASE("text is cut between characters, and made valid", "[events]") {
  CHECK(detail::fit_event_text("12345678", 8) == "12345678");
  CHECK(detail::fit_event_text("123456789", 8) == "12345...");
  CHECK(detail::fit_event_text("1234\u00e9789", 8) == "1234...");
  CHECK(detail::fit_event_text("a\xff", 8) == "a\ufffd");

  Rig rig;
  rig.recorder.record(pod(), EventType::normal, std::string(999, 'R'), std::string(99'999, 'm'));
  CHECK(rig.only_event().reason.size() == 128);
  CHECK(rig.only_event().message.size() == 1024);
}

TEST_CASE("an Event has a valid name, whatever its object is called", "[events]") {
  const std::string name = GENERATE(as<std::string>(), "system:node", "", "UPPER", "a-.b", "a..-b",
                                    "-", std::string(253, 'x'), std::string(229, 'x') + ".yy");
  detail::EventCorrelator correlator(1, 1s);
  const auto write = correlator.observe({.subject = pod(name)}).value_or(detail::EventWrite{});
  CHECK(detail::dns_subdomain_problem(write.name).value_or("") == "");
}

TEST_CASE("only the most recent Events are remembered", "[events]") {
  detail::EventCorrelator correlator(25, 5min);
  const auto count_for = [&](std::size_t number) {
    return correlator.observe({.subject = pod(std::to_string(number))})
        .value_or(detail::EventWrite{})
        .count;
  };
  for (std::size_t number = 0; number < detail::EventCorrelator::memory; ++number) {
    count_for(number);
  }
  CHECK(count_for(0) == 2);
  count_for(detail::EventCorrelator::memory);
  CHECK(count_for(0) == 3);
  CHECK(count_for(1) == 1);
}

TEST_CASE("what is remembered of old Events is small, however long their texts", "[events]") {
  if (!test::MemoryCap::enforced) return;
  detail::EventCorrelator correlator(25, 5min);
  const std::size_t before = test::heap_in_use();
  TimePoint now;
  for (std::size_t index = 0; index < 2 * detail::EventCorrelator::memory; ++index) {
    now += 1min;
    correlator.observe({.subject = pod(std::string(200, 'p') + std::to_string(index)),
                        .reason = "Noted",
                        .message = std::string(1000, 'm'),
                        .at = now});
  }
  CHECK(test::heap_in_use() - before < 128 * detail::EventCorrelator::memory);
}

}  // namespace
}  // namespace kubeloop::event_recorder_test
