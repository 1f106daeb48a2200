// A kind whose objects can be far larger in memory than on the wire.
#pragma once

#include <bit>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/object/fields.hpp>

#include "object/decoded_size.hpp"

namespace kubeloop::test {

struct BundleFlags {
  bool a{}, b{}, c{}, d{}, e{}, f{}, g{}, h{};
};

struct BundleSpec {
  std::vector<api::core::v1::Container> sidecars{};
  std::map<std::string, std::string> notes{};
  std::vector<BundleFlags> flags{};
  Json any{};
};

struct BundleStatus {
  std::int64_t observed_generation{};
  std::vector<Condition> conditions{};
  std::vector<api::core::v1::Container> sidecars{};
  Json any{};
};

struct Bundle {
  ObjectMeta metadata{};
  BundleSpec spec{};
  BundleStatus status{};
};

KUBELOOP_FIELDS(BundleFlags, a, b, c, d, e, f, g, h)
KUBELOOP_FIELDS(BundleSpec, sidecars, notes, flags, any)
KUBELOOP_FIELDS(BundleStatus, observed_generation, conditions, sidecars, any)
KUBELOOP_RESOURCE(Bundle, "test.example.com", "v1", "bundles")

/// The most that a Bundle can have.
inline constexpr std::size_t most_sidecars =
    std::bit_floor((detail::max_decoded_bytes - 4096) / sizeof(api::core::v1::Container));

/// A JSON list.
inline std::string repeated(std::size_t count, std::string_view item) {
  std::string list = "[";
  for (std::size_t index = 0; index < count; ++index)
    list.append(index == 0 ? "" : ",").append(item);
  return list + ']';
}

/// In the namespace "web", with those members in its spec and its status.
inline std::string bundle_text(const std::string& name, const std::string& spec,
                               const std::string& status = "", int version = 1) {
  return R"({"apiVersion":"test.example.com/v1","kind":"Bundle","metadata":{"generation":1,"name":")" +
         name + R"(","namespace":"web","resourceVersion":")" + std::to_string(version) +
         R"(","uid":")" + name + R"("},"spec":{)" + spec + R"(},"status":{)" + status + "}}";
}

}  // namespace kubeloop::test
