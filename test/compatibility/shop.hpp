// Written against the first release, and NEVER EDITED to follow the API. If it stops compiling or
// passing, so do users' programs: change the library. What a later release adds goes in a new file.
#pragma once

#include <kubeloop/object/fields.hpp>

namespace compatibility {

enum class Sign : std::uint8_t { open, closed_for_lunch, sold_out };

struct Shelf {
  std::string name{};
  bool operator==(const Shelf&) const = default;
};

struct ShopSpec {
  std::string motto{"welcome"};
  std::int32_t tills{1};
  Sign sign{};
  std::optional<double> discount{};
  std::optional<std::string> currency{};
  std::optional<std::string> site_url{};
  std::optional<std::string> logo{};
  std::vector<Shelf> shelves{};
  std::vector<std::string> brands{};
  std::map<std::string, std::string> prices{};
  bool operator==(const ShopSpec&) const = default;
};

struct ShopStatus {
  std::int32_t tills{};
  std::int64_t observed_generation{};
  std::vector<kubeloop::Condition> conditions{};
  bool operator==(const ShopStatus&) const = default;
};

struct Shop {
  kubeloop::ObjectMeta metadata{};
  ShopSpec spec{};
  ShopStatus status{};
  bool operator==(const Shop&) const = default;
};

KUBELOOP_ENUM(Sign, open, closed_for_lunch, (sold_out, .name("OUT")))
KUBELOOP_FIELDS(Shelf, (name, .required()))
KUBELOOP_FIELDS(ShopSpec,
                (motto,
                 .description("On the door.").min_length(1).max_length(40).pattern("^[a-z]")),
                (tills, .minimum(0).maximum(9).multiple_of(1)), (sign, .defaulted()),
                (discount, .greater_than(0.0).less_than(1.0)), (currency, .one_of({"EUR", "USD"})),
                (site_url, .name("siteURL").format("uri")), (logo, .base64()),
                (shelves, .merge_keys("name").min_items(0).max_items(5)), (brands, .as_set()),
                (prices, .atomic()))
KUBELOOP_FIELDS(ShopStatus, tills, observed_generation, conditions)
KUBELOOP_RESOURCE(Shop, "compatibility.example.com", "v1", "shops",
                  .short_names("sh")
                      .categories("retail")
                      .description("Sells things.")
                      .column("Tills", ".spec.tills")
                      .wide_column("Motto", ".spec.motto")
                      .selectable(".spec.motto")
                      .scale(".spec.tills", ".status.tills")
                      .storage())

}  // namespace compatibility
