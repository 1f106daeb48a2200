// What objects weigh once they are decoded, and the limits on that.
#include <kubeloop/api/apiextensions/v1.hpp>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/shared_informers.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <set>

#include "api/built_in_kinds.hpp"
#include "client/decoded_object.hpp"
#include "object/protobuf.hpp"
#include "support/catch.hpp"
#include "support/heap.hpp"
#include "support/memory_cap.hpp"
#include "support/scripted_server.hpp"
#include "support/swollen_objects.hpp"
#include "support/widget_stream.hpp"
#include "unit/cache/open_streams.hpp"

namespace kubeloop::decoded_size_test {
namespace {

using api::core::v1::Pod;
using detail::Encoding;
using detail::table_of;
using detail::TypeTable;
using test::Bundle;
using test::bundle_text;
using test::heap_in_use;
using test::MemoryCap;
using test::repeated;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

struct Sample {
  std::string name;
  const TypeTable* table;
  Encoding encoding;
  std::string bytes;

  [[nodiscard]] detail::ObjectWeight decode_into(void* object) const {
    return detail::decode_and_weigh({encoding, bytes}, *table, {}, object);
  }
  [[nodiscard]] detail::ObjectWeight decode() const { return decode_into(table->make().get()); }
};

template <class T>
Sample json_sample(std::string name, const std::string& spec) {
  return {std::move(name), table_of<T>(), Encoding::json, bundle_text("big", spec)};
}

/// A Pod whose spec has the field `count` times.
Sample pod_sample(std::string name, std::string_view field, std::size_t count) {
  std::string spec;
  while (count-- > 0) spec += field;
  std::string pod =
      "\x0a\x05\x0a\x03"
      "big";
  detail::append_protobuf_field(pod, 2, spec);
  return {std::move(name), table_of<Pod>(), Encoding::protobuf, std::move(pod)};
}

constexpr std::string_view empty_container{"\x12\x00", 2};
constexpr std::string_view unknown_field{"\xf8\x7f\x00", 3};

std::string numbered_members(std::size_t count, const std::string& value) {
  std::string text = "{";
  for (std::size_t index = 0; index < count; ++index) {
    text += (index == 0 ? "\"key" : ",\"key") + std::to_string(index) + "\":" + value;
  }
  return text + '}';
}

TEST_CASE("an object is counted at the memory that it takes", "[limits]") {
  if (!MemoryCap::enforced) return;
  const std::string text = '"' + std::string(70, 'x') + '"';
  const std::string sidecars = R"("sidecars":)";
  const std::vector<Sample> samples{
      json_sample<Bundle>("empty structs", sidecars + repeated(3000, "{}")),
      json_sample<Bundle>("boxes", sidecars + repeated(1000, R"({"livenessProbe":{"exec":{}}})")),
      json_sample<Bundle>("texts",
                          sidecars + repeated(1, R"({"args":)" + repeated(3000, text) + '}')),
      json_sample<Bundle>("a map", R"("notes":)" + numbered_members(3000, text)),
      json_sample<Bundle>("unknown members", sidecars + repeated(1000, R"({"new":[1,2]})")),
      json_sample<Bundle>("a document", R"("any":)" + numbered_members(3000, "[[0]," + text + ']')),
      json_sample<DynamicObject>("dynamic", sidecars + repeated(3000, R"({"name":""})")),
      pod_sample("protobuf", empty_container, 3000),
      pod_sample("unknown protobuf", unknown_field, 4100)};
  for (const Sample& sample : samples) {
    CAPTURE(sample.name);
    const std::size_t before = heap_in_use();
    const std::shared_ptr<void> object = sample.table->make();
    const std::size_t counted = sample.decode_into(object.get()).bytes;
    const std::size_t taken = heap_in_use() - before;
    CHECK(counted * 100 >= taken * 85);
    CHECK(counted * 100 <= taken * 115);
  }
}

TEST_CASE("an object past the limit is refused before it takes the memory", "[limits]") {
  const std::string sidecars = R"("sidecars":)" + repeated(110'000, R"({"name":""})");
  const std::string nest = std::string(50, '[') + std::string(50, ']');
  const std::vector<Sample> samples{
      json_sample<Bundle>("structs", sidecars),
      json_sample<Bundle>("after a repeated key", R"("notes":{},"notes":{},)" + sidecars),
      json_sample<Bundle>("flags, which are large in a document",
                          R"("flags":)" + repeated(400'000, "{}")),
      json_sample<Bundle>("a document in a struct", R"("any":)" + repeated(30'000, nest)),
      json_sample<DynamicObject>("dynamic", R"("any":)" + repeated(30'000, nest)),
      pod_sample("protobuf", empty_container, 700'000),
      pod_sample("unknown protobuf", unknown_field, 1'000'000)};
  const MemoryCap cap(96 * mebibyte);
  for (const Sample& sample : samples) {
    CAPTURE(sample.name);
    CHECK_THROWS_WITH(sample.decode(), mentions("more than 32 MiB") && mentions("big"));
  }
  const Sample pod = pod_sample("in parts", empty_container, 700'000);
  CHECK_THROWS_WITH(
      detail::decode_message_parts(*pod.table, pod.bytes, {}, pod.table->make().get()),
      mentions("more than 32 MiB"));
}

TEST_CASE("no protobuf that is only checked could be past the limit", "[limits]") {
  std::set<const TypeTable*> seen;
  std::size_t most = 0;
  const std::function<void(const TypeTable&)> visit = [&](const TypeTable& table) {
    if (!seen.insert(&table).second) return;
    for (const detail::Field& field : table.wire) visit(*field.type);
    if (table.element == nullptr) return;
    visit(*table.element);
    // A struct ends with its unknown fields, and a list may have room for twice its items.
    const auto bytes = static_cast<std::size_t>(std::max(table.element->unknown_offset, 64)) + 128;
    most = std::max(most, table.shape == detail::Shape::list ? 2 * bytes : bytes);
  };
  for (const TypeTable* kind : detail::built_in_kinds()) visit(*kind);
  CHECK(most > 2 * sizeof(api::core::v1::Container));
  CHECK(most < detail::most_bytes_of_a_field);
}

TEST_CASE("the densest objects of real use are within the limit, and CRDs have none", "[limits]") {
  // A schema with no descriptions, of the 1.5 MiB that a server stores.
  const std::string schema = R"("versions":[{"schema":{"openAPIV3Schema":{"properties":)" +
                             numbered_members(54'000, R"({"type":"string"})") + "}}}]";
  const detail::ObjectWeight dynamic = json_sample<DynamicObject>("", schema).decode();
  CHECK(dynamic.bytes < detail::max_decoded_bytes / 2);
  CHECK(dynamic.excess == 0);
  const detail::ObjectWeight typed = detail::decode_and_weigh(
      {Encoding::json, R"({"spec":{)" + schema + "}}"},
      *table_of<api::apiextensions::v1::CustomResourceDefinition>(), {},
      std::make_unique<api::apiextensions::v1::CustomResourceDefinition>().get());
  CHECK(typed.bytes > detail::max_decoded_bytes);
  CHECK(typed.excess == 0);
}

TEST_CASE("a client refuses a list of objects that are out of proportion", "[limits]") {
  ManualLoop manual;
  const auto server = std::make_shared<test::ScriptedServer>();
  const auto bundles = Client(manual.loop(), server).resource<Bundle>("web");
  const std::string bundle =
      bundle_text("a", R"("sidecars":)" + repeated(test::most_sidecars, "{}"));
  const MemoryCap cap(128 * mebibyte);
  server->reply(200, R"({"items":)" + repeated(2, bundle) + '}');
  CHECK(manual.run(bundles.list()).items.size() == 2);
  server->reply(200, R"({"items":)" + repeated(50, bundle) + '}');
  CHECK_THROWS_WITH(manual.run(bundles.list()), mentions("bundles") && mentions("over 64 MiB"));
}

struct BundleCache {
  explicit BundleCache(const std::vector<std::pair<std::string, std::size_t>>& sidecars,
                       const InformerOptions& options = {})
      : informer(shared.resource<Bundle>("web", options)) {
    manual.spawn(shared.run());
    manual.run_until_idle();
    for (const auto& [name, count] : sidecars) {
      send(R"({"type":"ADDED","object":)" +
           bundle_text(name, R"("sidecars":)" + repeated(count, "{}")) + "}\n");
    }
    send(test::bookmark_event(1, true));
  }
  BundleCache(const BundleCache&) = delete;
  BundleCache& operator=(const BundleCache&) = delete;
  ~BundleCache() { manual.stop(); }

  void send(const std::string& bytes) {
    manual.run(server->streams.back()->send(bytes));
    manual.run_until_idle();
  }
  [[nodiscard]] Ref<Bundle> get(const std::string& name) const {
    return informer.lister().get({"web", name});
  }

  ManualLoop manual;
  std::shared_ptr<test::OpenStreams> server = std::make_shared<test::OpenStreams>();
  SharedInformers shared{Client(manual.loop(), server, {.log = Logger(nullptr)})};
  Informer<Bundle> informer;
};

TEST_CASE("a cache treats an object past the limit as one that does not fit", "[limits]") {
  const MemoryCap cap(96 * mebibyte);
  const BundleCache cache({{"a", 400'000}, {"b", 50}, {"c", 400'000}});
  CHECK(cache.informer.decode_failures() == 2);
  CHECK_THROWS_WITH(cache.get("a"), mentions("more than 32 MiB"));
  const Snapshot<Bundle> all = cache.informer.lister().list();
  CHECK(test::keys_in(all) == test::Lines{"web/b"});
  CHECK(all.skipped().size() == 2);
  CHECK(cache.informer.memory().decoded > 50 * sizeof(api::core::v1::Container));
}

TEST_CASE("only a few objects that are out of proportion can be held at once", "[limits]") {
  const std::size_t most = test::most_sidecars;
  const MemoryCap cap(192 * mebibyte);
  const std::size_t budget = GENERATE(InformerOptions().decoded_budget, unlimited_budget);
  const BundleCache cache({{"a", most}, {"b", 50}}, {.decoded_budget = budget});
  std::vector<Ref<Bundle>> held;
  const auto hold_many = [&] {
    while (held.size() < 20) held.push_back(cache.get("a"));
  };
  CHECK_THROWS_WITH(hold_many(), mentions("web/a") && mentions("over 64 MiB"));
  // Each takes 20 MiB.
  CHECK(held.size() == 4);
  CHECK(cache.get("b")->spec.sidecars.size() == 50);
  cache.informer.add_index("any", [](const Bundle&) { return test::Lines{"x"}; });
  CHECK(cache.informer.lister().by_index("any", "x").size() == 2);
  held.clear();
  CHECK(cache.get("a")->spec.sidecars.size() == most);
}

}  // namespace
}  // namespace kubeloop::decoded_size_test
