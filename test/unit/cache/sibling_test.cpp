// Packing against another object of the same owner.
#include <algorithm>
#include <deque>
#include <kubeloop/api/core/v1.hpp>
#include <list>
#include <random>
#include <string>
#include <vector>

#include "cache/entry_maker.hpp"
#include "cache/packer.hpp"
#include "object/protobuf.hpp"
#include "support/catch.hpp"
#include "support/noise.hpp"

namespace kubeloop::sibling_test {
namespace {

using api::core::v1::ConfigMap;
using api::core::v1::Secret;
using detail::FamilyId;
using detail::Packer;
using test::noise;

struct FamilyRig {
  struct Member {
    std::string original;
    detail::PackedBytes packed;
  };

  /// So that no family's first is the dictionary.
  FamilyRig() { static_cast<void>(packer.pack("unrelated")); }

  /// Gives the room that it takes.
  std::size_t add(unsigned family, const std::string& bytes) {
    const std::size_t before = packer.totals().packed;
    // Numbers that use all their bits, as hashes do.
    members.push_back({bytes, packer.pack(bytes, FamilyId{family * 0x7000'0001U})});
    return packer.totals().packed - before;
  }
  std::size_t add_member(unsigned family, std::size_t size = 4000) {
    return add(family, std::to_string(members.size()) + noise(family, size));
  }
  [[nodiscard]] bool all_unpack() const {
    return std::ranges::all_of(
        members, [](const Member& member) { return member.packed.unpack() == member.original; });
  }

  Packer packer{Packer::Sampling::on};
  std::list<Member> members;
};

TEST_CASE("siblings take only the room of their differences, in whatever order they come",
          "[cache][packing]") {
  FamilyRig rig;
  for (unsigned family = 1; family <= 20; ++family) CHECK(rig.add_member(family) > 3000);
  for (unsigned turn = 0; turn < 60; ++turn) CHECK(rig.add_member(1 + turn * 7 % 20) < 100);
  CHECK(rig.all_unpack());
  CHECK(rig.packer.totals().former_siblings == 0);
}

TEST_CASE("the first of a family stays just as long as a sibling needs it", "[cache][packing]") {
  FamilyRig rig;
  const std::size_t first = rig.add_member(1);
  rig.add_member(1);
  rig.members.pop_front();
  CHECK(rig.packer.totals().former_siblings == first);
  CHECK(rig.add_member(1) < 100);
  CHECK(rig.all_unpack());

  rig.members.clear();
  CHECK(rig.packer.totals().former_siblings == 0);
  CHECK(rig.packer.totals().packed == 0);
  // Its successor is likely to get its address.
  CHECK(rig.add(1, noise(2, 4001)) > 3000);
  CHECK(rig.add(1, noise(1, 2000) + noise(2, 2000)) > 1500);
  CHECK(rig.all_unpack());
}

TEST_CASE("a sibling that has grown or is unlike the first takes its place", "[cache][packing]") {
  FamilyRig rig;
  rig.add(1, noise(1, 4000));
  const std::string other = GENERATE(noise(1, 4000) + noise(2, 1000), noise(2, 4000));
  CHECK(rig.add(1, other) > 3000);
  CHECK(rig.add(1, other + 'x') < 100);
  rig.members.pop_front();
  CHECK(rig.packer.totals().former_siblings == 0);
  CHECK(rig.all_unpack());
}

TEST_CASE("what stays for the sake of siblings is bounded", "[cache][packing]") {
  FamilyRig rig;
  constexpr std::size_t size = 40'000;
  for (unsigned family = 1; family <= 80; ++family) {
    rig.add_member(family, size);
    rig.add_member(family, size);
    rig.members.erase(std::prev(rig.members.end(), 2));
    const detail::PackedTotals& totals = rig.packer.totals();
    REQUIRE(totals.former_siblings <=
            std::max<std::size_t>(Packer::dictionary_limit, totals.packed) + 2 * size);
  }
  CHECK(rig.packer.totals().former_siblings > Packer::dictionary_limit);
  CHECK(rig.all_unpack());
}

TEST_CASE("families of any size and likeness come back whole, as members come and go",
          "[cache][packing]") {
  FamilyRig rig;
  std::mt19937 random(1);
  const std::vector<std::size_t> sizes{0, 5, 300, 3000, 20'000, 61'000, 70'000};
  std::vector<std::string> shapes;
  for (unsigned shape = 0; shape < 14; ++shape) {
    const std::string half = noise(shape, sizes[shape % sizes.size()] / 2);
    shapes.push_back(half + half);
  }
  for (int step = 0; step < 1500; ++step) {
    const auto shape = static_cast<unsigned>(random() % shapes.size());
    std::string bytes = shapes[shape];
    bytes.insert(random() % (bytes.size() + 1), std::to_string(step), 0, random() % 5);
    // One family in five is wrong.
    rig.add(random() % 5 == 0 ? 1 : shape, bytes);
    if (rig.members.size() < 25) continue;
    const auto leaving = std::next(rig.members.begin(), static_cast<int>(random() % 25));
    REQUIRE((leaving->packed.unpack() == leaving->original));
    rig.members.erase(leaving);
  }
  rig.members.clear();
  CHECK(rig.packer.totals().packed + rig.packer.totals().former_siblings == 0);
}

/// What a cache holds once it has listed three objects of each owner, of 4,000 bytes.
template <class T>
CacheMemory memory_of_families(const std::vector<std::vector<OwnerReference>>& owners) {
  detail::EntryMaker maker(T::kubeloop_table, resource_of<T>(), 0, {}, nullptr);
  std::deque<detail::EntryRef> entries;
  for (unsigned number = 0; number < 3 * owners.size(); ++number) {
    const auto family = static_cast<unsigned>(number % owners.size());
    T object{.metadata = {.name = std::to_string(number), .owner_references = owners[family]},
             .data = {{"key", noise(family, 4000)}}};
    if (!owners[family].empty()) {
      object.metadata.owner_references.push_back({.uid = std::to_string(number)});
    }
    const std::string bytes = detail::encode_message(T::kubeloop_table, &object);
    entries.push_back(maker.make(DeltaType::replaced, {detail::Encoding::protobuf, bytes}).entry);
    CHECK((*detail::object_in<T>(entries.back().get()) == object));
  }
  return maker.memory();
}

TEST_CASE(
    "a family is the objects of one controller, or else of one first owner, but never Secrets",
    "[cache][packing]") {
  const std::vector<std::vector<OwnerReference>> owners{
      {{.uid = "a"}},
      {{.uid = "b"}},
      {{.uid = "a"}, {.uid = "c", .controller = true}},
      {{.uid = "a"}, {.uid = "d", .controller = true}}};
  // The very first is the dictionary.
  CHECK(memory_of_families<ConfigMap>(owners).packed < 16'000);
  CHECK(memory_of_families<ConfigMap>({{}, {}, {}, {}}).packed > 32'000);

  const CacheMemory secrets = memory_of_families<Secret>(owners);
  CHECK(secrets.packed > 44'000);
  CHECK(secrets.dictionaries == 0);
}

}  // namespace
}  // namespace kubeloop::sibling_test
