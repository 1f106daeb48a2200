#include <atomic>
#include <kubeloop/cache/indexer.hpp>
#include <random>
#include <thread>

#include "support/catch.hpp"
#include "support/widget_stream.hpp"

namespace kubeloop::label_index_test {
namespace {

using test::Widget;

class RandomLabels {
 public:
  explicit RandomLabels(unsigned keys) : keys_(keys) {}

  Widget widget() {
    Widget made{.metadata = {.name = "w" + number(200), .namespace_ = place()}};
    for (unsigned count = random_() % 4; count > 0; --count) made.metadata.labels[key()] = value();
    return made;
  }

  CacheFilter filter() {
    std::string text = term();
    while (random_() % 2 == 0) text += ',' + term();
    return {.namespace_ = random_() % 3 == 0 ? "" : place(), .labels = Selector::parse(text)};
  }

 private:
  std::string number(unsigned bound) { return std::to_string(random_() % bound); }
  std::string place() { return random_() % 20 == 0 ? "small" : "n" + number(2); }
  std::string key() { return "k" + number(keys_); }
  std::string value() { return number(random_() % 2 == 0 ? 2 : 30); }
  std::string term() {
    const std::string values = " (" + value() + ',' + value() + ',' + value() + ')';
    const std::array tests{"=" + value(),     "=" + value(), "!=" + value(), " in" + values,
                           " notin" + values, ">" + value(), std::string()};
    return random_() % 10 == 0 ? '!' + key() : key() + tests.at(random_() % tests.size());
  }

  unsigned keys_;
  std::mt19937 random_{7};
};

TEST_CASE("a list by label gives what a scan would, however the objects change",
          "[cache][labels]") {
  RandomLabels random(GENERATE(3U, 20U));
  const Indexer<Widget> store;
  std::map<ObjectKey, Widget> model;
  std::size_t found = 0;
  for (int round = 0; round < 900; ++round) {
    const Widget widget = random.widget();
    store.put(model[key_of(widget)] = widget);
    if (round % 5 == 0) {
      const ObjectKey gone = key_of(random.widget());
      REQUIRE(store.remove(gone) == (model.erase(gone) == 1));
    }
    if (round % 3 != 0) continue;
    const CacheFilter filter = random.filter();
    test::Lines expected;
    for (const auto& [key, known] : model) {
      if ((filter.namespace_.empty() || key.namespace_ == filter.namespace_) &&
          filter.labels.matches(known.metadata.labels)) {
        expected.push_back(key.to_string());
      }
    }
    CAPTURE(round, filter.namespace_, filter.labels);
    REQUIRE(test::keys_in(store.list(filter)) == expected);
    found += expected.size();
  }
  CHECK(found > 1000);
}

Indexer<Widget> hundred_widgets() {
  const Indexer<Widget> store;
  for (int index = 0; index < 100; ++index) {
    const std::string name = "w" + std::to_string(index);
    store.put(
        {.metadata = {.name = name, .namespace_ = "web", .labels = {{"app", name}, {name, ""}}}});
  }
  return store;
}

TEST_CASE("an index function may make the first list by a label", "[cache][labels]") {
  const Indexer<Widget> store = hundred_widgets();
  store.add_index("twins", [&store](const Widget& widget) {
    return test::keys_in(store.list({.labels = {{"app", widget.metadata.name}}}));
  });
  CHECK(test::keys_in(store.by_index("twins", "web/w7")) == test::Lines{"web/w7"});
}

TEST_CASE("threads may list by new labels while the store changes", "[cache][labels]") {
  const Indexer<Widget> store = hundred_widgets();
  std::atomic<int> found = 0;
  const auto list_each = [&] {
    for (int index = 0; index < 100; ++index) {
      found += static_cast<int>(store.list({.labels = {{"w" + std::to_string(index), ""}}}).size());
    }
  };
  {
    const std::jthread one(list_each);
    const std::jthread other(list_each);
    for (int index = 0; index < 100; ++index) {
      store.put({.metadata = {.name = "x", .labels = {{"app", std::to_string(index)}}}});
    }
  }
  CHECK(found == 200);
}

}  // namespace
}  // namespace kubeloop::label_index_test
