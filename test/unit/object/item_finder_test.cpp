#include "object/item_finder.hpp"

#include <random>

#include "object/field_set.hpp"
#include "support/catch.hpp"

namespace kubeloop::item_finder_test {
namespace {

using detail::FieldSet;
using detail::ItemFinder;
using detail::ItemKey;

TEST_CASE("a step finds the same item in a long list as in a short one", "[extract]") {
  const JsonArray values = parse_json(R"([0, "", 53, 53.0, "53", "TCP", null, [1]])").as_array();
  std::mt19937 random(3);
  const auto any_value = [&] { return values[random() % values.size()]; };
  const auto any_object = [&] {
    JsonObject object;
    for (const char* name : {"port", "protocol"}) {
      if (random() % 4 != 0) object[name] = any_value();
    }
    return object;
  };
  std::size_t by_default = 0;
  for (int round = 0; round < 60; ++round) {
    JsonArray few;
    while (few.size() < 10) few.push_back(random() % 4 == 0 ? any_value() : Json(any_object()));
    JsonArray many = few;
    many.resize(ItemFinder::most_to_search + 1, Json(true));
    ItemFinder in_few(few);
    ItemFinder in_many(many);
    const auto place = [](const JsonArray& list, const Json* item) {
      return item == nullptr ? -1 : item - list.data();
    };
    for (int question = 0; question < 20; ++question) {
      const std::string step =
          question % 4 == 0 ? FieldSet::value_step(any_value()) : FieldSet::keys_step(any_object());
      const ItemKey key(step);
      CAPTURE(write_json(few), step);
      REQUIRE(place(many, in_many.named(key)) == place(few, in_few.named(key)));
      REQUIRE(place(many, in_many.find(key)) == place(few, in_few.find(key)));
      by_default += in_many.named(key) != in_many.find(key) ? 1 : 0;
    }
  }
  CHECK(by_default > 100);
}

}  // namespace
}  // namespace kubeloop::item_finder_test
