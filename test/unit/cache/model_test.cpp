#include <kubeloop/cache/informer.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <random>

#include "support/catch.hpp"
#include "support/widget_stream.hpp"
#include "unit/cache/open_streams.hpp"

namespace kubeloop::cache_model_test {
namespace {

using namespace std::chrono_literals;
using test::Lines;
using test::Widget;
using Widgets = std::map<ObjectKey, Widget>;

/// Changes a map at random, and tells an informer as a server would.
class CacheHistory {
 public:
  CacheHistory(std::uint32_t seed, std::size_t budget)
      : random_(seed),
        informer_(Client(manual_.loop(), server_, {.log = Logger(nullptr)}).resource<Widget>(),
                  {.decoded_budget = budget}),
        following_(informer_.on_change([this](const Change<Widget>& change) { follow(change); })) {
    informer_.add_index("color", [](const Widget& widget) { return Lines{widget.spec.color}; });
    manual_.spawn(informer_.run());
    manual_.run_until_idle();
    send_all();
  }
  CacheHistory(const CacheHistory&) = delete;
  CacheHistory& operator=(const CacheHistory&) = delete;
  ~CacheHistory() { manual_.stop(); }

  void step() {
    if (random_() % 8 != 0) return send(change_one());
    // The watch expires, and misses some changes.
    const std::size_t streams = server_->streams.size();
    send(test::watch_event("ERROR", to_json(Status{.reason = "Expired", .code = 410})));
    for (auto missed = random_() % 12; missed > 0; --missed) change_one();
    while (server_->streams.size() == streams) manual_.advance(1s);
    send_all();
  }

  void check() {
    const Lister<Widget> lister = informer_.lister();
    const std::string space = pick("web", "db");
    const std::string color = pick("red", "blue");
    const std::string app = pick("blog", "shop");
    REQUIRE(misheard_ == 0);
    REQUIRE(heard_ == model_);
    REQUIRE(lister.resource_version() == std::to_string(version_));
    REQUIRE(contents_of(lister.list()) == model_);
    REQUIRE(contents_of(lister.by_index("color", color)) ==
            those([&](const Widget& widget) { return widget.spec.color == color; }));
    REQUIRE(
        contents_of(lister.list({.namespace_ = space, .labels = Selector::parse("app=" + app)})) ==
        those([&](const Widget& widget) {
          return widget.metadata.namespace_ == space && widget.metadata.labels.at("app") == app;
        }));
    const ObjectKey key = any_key();
    const Ref<Widget> found = lister.find(key);
    REQUIRE((found ? *found == model_.at(key) : !model_.contains(key)));
  }

 private:
  std::string pick(const char* one, const char* other) { return random_() % 2 == 0 ? one : other; }
  ObjectKey any_key() { return {pick("web", "db"), std::to_string(random_() % 4)}; }

  /// Gives the event.
  std::string change_one() {
    const ObjectKey key = any_key();
    const std::string version = std::to_string(++version_);
    const auto [place, is_new] = model_.try_emplace(
        key, Widget{.metadata = {.name = key.name, .namespace_ = key.namespace_, .uid = version}});
    Widget& widget = place->second;
    widget.metadata.resource_version = version;
    if (!is_new && random_() % 3 == 0) {
      return test::watch_event("DELETED", model_.extract(place).mapped());
    }
    widget.metadata.labels["app"] = pick("blog", "shop");
    widget.spec.color = pick("red", "blue");
    widget.status.note.assign(random_() % 600, version.back());
    return test::watch_event(is_new ? "ADDED" : "MODIFIED", widget);
  }

  void send(const std::string& bytes) {
    manual_.run(server_->streams.back()->send(bytes));
    manual_.run_until_idle();
  }
  void send_all() {
    for (const auto& [key, widget] : model_) send(test::watch_event("ADDED", widget));
    send(test::bookmark_event(version_, true));
  }

  /// Each change must start from the state that the last one left, and stay with one UID.
  void follow(const Change<Widget>& change) {
    const auto known = heard_.extract(change.key());
    const Ref<Widget> before = change.before();
    const Ref<Widget> after = change.after();
    if (known.empty() != (before == nullptr)) ++misheard_;
    if (!known.empty() && before && before->metadata.uid != known.mapped().metadata.uid)
      ++misheard_;
    if (!known.empty() && before && after &&
        (*before != known.mapped() || *before == *after ||
         before->metadata.uid != after->metadata.uid)) {
      ++misheard_;
    }
    if (after) heard_[change.key()] = *after;
  }

  static Widgets contents_of(const Snapshot<Widget>& snapshot) {
    Widgets widgets;
    for (const Ref<Widget>& widget : snapshot) widgets[key_of(*widget)] = *widget;
    return widgets;
  }
  [[nodiscard]] Widgets those(const std::function<bool(const Widget&)>& wanted) const {
    Widgets widgets = model_;
    std::erase_if(widgets, [&](const auto& entry) { return !wanted(entry.second); });
    return widgets;
  }

  std::mt19937 random_;
  Widgets model_;
  int version_ = 1;
  Widgets heard_;
  int misheard_ = 0;
  ManualLoop manual_;
  std::shared_ptr<test::OpenStreams> server_ = std::make_shared<test::OpenStreams>();
  Informer<Widget> informer_;
  HandlerRegistration following_;
};

TEST_CASE("a cache and its handlers agree with a map over random histories", "[cache]") {
  const std::size_t budget = GENERATE(as<std::size_t>(), 0, 5000, unlimited_budget);
  const std::uint32_t seed = GENERATE(1U, 2U);
  CacheHistory history(seed, budget);
  for (int step = 0; step < 150; ++step) {
    CAPTURE(budget, seed, step);
    history.step();
    history.check();
  }
}

}  // namespace
}  // namespace kubeloop::cache_model_test
