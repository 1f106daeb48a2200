// Indexes by a field, and the partial decoding that they allow.
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/indexer.hpp>
#include <random>

#include "api/built_in_kinds.hpp"
#include "cache/entry_maker.hpp"
#include "object/protobuf.hpp"
#include "object/protobuf_outline.hpp"
#include "support/catch.hpp"
#include "support/random_object.hpp"

namespace kubeloop::field_index_test {
namespace {

using namespace api::core::v1;
using Texts = std::vector<std::string>;

Pod blog_pod() {
  return {.metadata = {.name = "blog",
                       .namespace_ = "web",
                       .uid = "u1",
                       .resource_version = "7",
                       .generation = 3,
                       .deletion_timestamp = Time::from_unix(100),
                       .labels = {{"app", "blog"}},
                       .owner_references = {{.kind = "Job", .name = "j", .controller = true}}},
          .spec = {.volumes = {{.name = "page", .config_map = {{.name = "html"}}}, {.name = "tmp"}},
                   .containers = {{.name = "a", .image = "nginx"}, {.name = "b", .image = "envoy"}},
                   .node_name = "node-1"}};
}

/// A cache of Pods, which takes them as from a protobuf list.
struct ListingRig {
  detail::RawDelta receive(const Pod& pod) {
    const std::string bytes = detail::encode_message(Pod::kubeloop_table, &pod);
    return maker.make(DeltaType::replaced, {detail::Encoding::protobuf, bytes});
  }
  void index(const std::string& name, const FieldPath<Pod>& field) const {
    store->add_field_index(name, field.detail_chain());
  }

  std::shared_ptr<detail::EntryStore> store =
      std::make_shared<detail::EntryStore>(resource_of<Pod>(), Logger(nullptr));
  detail::EntryMaker maker{Pod::kubeloop_table, resource_of<Pod>(), 0, {}, store};
  Lister<Pod> pods{store};
};

TEST_CASE("a field index files an object under each text in the field", "[cache][index]") {
  ListingRig rig;
  rig.index("node", {&Pod::spec, &PodSpec::node_name});
  rig.index("image", {&Pod::spec, &PodSpec::containers, &Container::image});
  rig.index("map",
            {&Pod::spec, &PodSpec::volumes, &Volume::config_map, &ConfigMapVolumeSource::name});
  rig.index("class", {&Pod::spec, &PodSpec::runtime_class_name});
  rig.index("label", {&Pod::metadata, &ObjectMeta::labels});
  rig.store->apply({.deltas = {rig.receive(blog_pod())}});

  CHECK(rig.pods.index_values("node") == Texts{"node-1"});
  CHECK(rig.pods.index_values("image") == Texts{"envoy", "nginx"});
  CHECK(rig.pods.index_values("map") == Texts{"html"});
  CHECK(rig.pods.index_values("class").empty());
  CHECK(rig.pods.index_values("label") == Texts{"blog"});
  CHECK((*rig.pods.get({"web", "blog"}) == blog_pod()));
}

TEST_CASE("a listed entry knows all that a wholly decoded one does", "[cache][index]") {
  const detail::EntryRef listed = ListingRig().receive(blog_pod()).entry;
  const detail::EntryRef whole = detail::entry_of(blog_pod());
  CHECK(listed->key() == whole->key());
  CHECK(detail::is_state(*listed, "u1", "7"));
  CHECK(listed->generation() == 3);
  CHECK(listed->is_deleting());
  CHECK(listed->same_labels(*whole));
  CHECK((listed->owners() == whole->owners()));
}

TEST_CASE("an index function gets the whole object, whenever it is added", "[cache][index]") {
  ListingRig rig;
  rig.index("node", {&Pod::spec, &PodSpec::node_name});
  const auto add_function = [&rig] {
    rig.store->add_index("whole", detail::erase_index<Pod>([](const Pod& pod) {
                           return Texts{pod == blog_pod() ? "yes" : "no"};
                         }));
  };
  const bool early = GENERATE(true, false);
  if (early) add_function();
  const detail::RawDelta delta = rig.receive(blog_pod());
  if (!early) add_function();
  rig.store->apply({.deltas = {delta}});
  CHECK(rig.pods.index_values("whole") == Texts{"yes"});
  CHECK(rig.pods.index_values("node") == Texts{"node-1"});
}

TEST_CASE("a field that is not text cannot be an index", "[cache][index]") {
  const Indexer<Pod> pods;
  CHECK_THROWS_WITH(pods.add_index("host", FieldPath(&Pod::spec, &PodSpec::host_network)),
                    mentions("hostNetwork") && mentions("a function"));
}

TEST_CASE("decoding some fields refuses just the bytes that decoding all does", "[cache][index]") {
  const auto outcome_of = [](const auto& decode) -> std::string {
    try {
      decode();
      return "fine";
    } catch (const DecodeError& error) {
      return error.what();
    }
  };
  test::RandomObjects objects(5);
  std::mt19937 random(5);
  std::size_t refused = 0;
  std::size_t vouched = 0;
  for (const detail::TypeTable* kind : detail::built_in_kinds()) {
    const std::string sound = detail::encode_message(*kind, objects.make(*kind, 60).get());
    const std::vector<detail::FieldChain> wanted{{&kind->fields.back()}};
    for (int round = 0; round < 30 && !sound.empty(); ++round) {
      std::string bytes = sound;
      if (round > 0) bytes[random() % bytes.size()] = static_cast<char>(random());
      const std::string whole =
          outcome_of([&] { detail::decode_message(*kind, bytes, kind->make().get()); });
      CAPTURE(kind->name, round);
      REQUIRE(outcome_of([&] {
                detail::decode_message_parts(*kind, bytes, wanted, kind->make().get());
              }) == whole);
      vouched += detail::ProtobufOutline::of(*kind).vouches_for(bytes) ? 1 : 0;
      refused += whole == "fine" ? 0 : 1;
    }
  }
  CHECK(refused > 300);
  CHECK(vouched > 300);
}

TEST_CASE("an outline vouches for no bytes that the decoder refuses, whichever byte is changed",
          "[cache][index]") {
  Pod pod = blog_pod();
  pod.metadata.managed_fields = {{.fields_v1 = RawJson::from_text("{}")}};
  pod.spec.containers[0].resources.limits["cpu"] = Quantity::parse("1500m");
  pod.spec.containers[0].liveness_probe = {{.tcp_socket = {{.port = "http"}}}};
  pod.spec.security_context = {{.supplemental_groups = {1, -1}}};
  std::string sound = detail::encode_message(Pod::kubeloop_table, &pod);
  // What a newer server adds: field 99, as text and as a number.
  sound += "\x9a\x06\x01z\x98\x06\x07";
  const auto& outline = detail::ProtobufOutline::of(Pod::kubeloop_table);
  REQUIRE(outline.vouches_for(sound));

  const auto check = [&outline](const std::string& bytes) {
    if (!outline.vouches_for(bytes)) return;
    Pod decoded;
    REQUIRE_NOTHROW(detail::decode_message(Pod::kubeloop_table, bytes, &decoded));
  };
  for (std::size_t place = 0; place < sound.size(); ++place) {
    CAPTURE(place);
    check(sound.substr(0, place));
    for (unsigned bit = 0; bit < 8; ++bit) {
      std::string bytes = sound;
      bytes[place] = static_cast<char>(static_cast<unsigned char>(bytes[place]) ^ (1U << bit));
      check(bytes);
    }
  }
}

TEST_CASE("an outline leaves to the decoder what may be past a limit", "[cache][index]") {
  const auto vouches_for = [](const Pod& pod) {
    return detail::ProtobufOutline::of(Pod::kubeloop_table)
        .vouches_for(detail::encode_message(Pod::kubeloop_table, &pod));
  };
  Pod pod = blog_pod();
  pod.spec.hostname = std::string(1'000'000, 'x');
  CHECK(vouches_for(pod));
  pod.spec.containers.resize(9000);
  CHECK(!vouches_for(pod));

  // A creationTimestamp in the year 10680.
  const std::string late("\x0a\x09\x42\x07\x08\x80\x80\x80\x80\x80\x08");
  CHECK(!detail::ProtobufOutline::of(Pod::kubeloop_table).vouches_for(late));
  CHECK_THROWS_WITH(detail::decode_message_parts(Pod::kubeloop_table, late, {}, &pod),
                    mentions("9999"));
}

}  // namespace
}  // namespace kubeloop::field_index_test
