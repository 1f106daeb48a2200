// ConfigMaps, Secrets and PersistentVolumeClaims.
#include <algorithm>
#include <kubeloop/object/quantity.hpp>

#include "base/ascii.hpp"
#include "base/base64.hpp"
#include "fake/kinds/rules.hpp"

namespace kubeloop::fake::detail {
namespace {

constexpr std::size_t max_data_bytes = std::size_t{1} << 20U;

std::string_view data_key_problem(std::string_view key) {
  const auto allowed = [](char letter) {
    const char lower = kubeloop::detail::to_lower(letter);
    return (lower >= 'a' && lower <= 'z') || (letter >= '0' && letter <= '9') || letter == '-' ||
           letter == '_' || letter == '.';
  };
  if (key.size() > 253) return "must be no more than 253 characters";
  if (key.empty() || !std::ranges::all_of(key, allowed)) {
    return "a valid config key must consist of alphanumeric characters, '-', '_' or '.'";
  }
  if (key == ".") return "must not be '.'";
  if (key == "..") return "must not be '..'";
  return key.starts_with("..") ? "must not start with '..'" : "";
}

// Returns the size of the values. No cause holds one of them.
std::size_t validate_data_keys(const Check& data, bool is_base64) {
  std::size_t bytes = 0;
  for (const auto& entry : lookup::members(data.json())) {
    if (const std::string_view problem = data_key_problem(entry.key()); !problem.empty()) {
      data.add(Cause::invalid(data.entry(entry.key()).path(), Json(entry.key()), problem));
    }
    const std::string_view value = lookup::text(entry.value());
    bytes += is_base64 ? (value.find_last_not_of('=') + 1) * 3 / 4 : value.size();
  }
  return bytes;
}

void validate_frozen_data(const Check& object, const Json& live) {
  if (!lookup::flag(live, "immutable")) return;
  for (const char* key : {"immutable", "data", "binaryData"}) {
    if (object[key].json() == lookup::at(live, key)) continue;
    object[key].forbidden("field is immutable when `immutable` is set");
  }
}

void validate_docker_secret(const Check& entry) {
  if (!entry) return entry.missing();
  try {
    if (parse_json(kubeloop::detail::decode_base64(entry.text()).value_or("")).is_object()) return;
  } catch (const DecodeError& error) {
    return entry.add(Cause::invalid(entry.path(), "<secret contents redacted>", error.what()));
  }
  entry.add(Cause::invalid(entry.path(), "<secret contents redacted>", "must be a JSON object"));
}

void validate_secret_type(const Check& secret) {
  const std::string_view type = secret["type"].text();
  const Check data = secret["data"];
  if (type == "kubernetes.io/tls") {
    for (const char* key : {"tls.crt", "tls.key"}) {
      if (!data.entry(key)) data.entry(key).missing();
    }
  } else if (type == "kubernetes.io/basic-auth" && !data["username"] && !data["password"]) {
    data.entry("username").missing();
    data.entry("password").missing();
  } else if (type == "kubernetes.io/ssh-auth") {
    data.entry("ssh-privatekey").required();
  } else if (type == "kubernetes.io/dockerconfigjson") {
    validate_docker_secret(data.entry(".dockerconfigjson"));
  } else if (type == "kubernetes.io/dockercfg") {
    validate_docker_secret(data.entry(".dockercfg"));
  } else if (type == "kubernetes.io/service-account-token") {
    secret["metadata"]["annotations"].entry("kubernetes.io/service-account.name").required();
  }
}

Quantity claimed_storage(const Json& holder) {
  const std::string_view amount = lookup::text(holder, "storage");
  return Quantity::parse(amount.empty() ? "0" : amount);
}

void validate_claim_update(const Check& spec, const Json& live) {
  const Json& before = lookup::at(live, "spec");
  Json allowed = before;
  for (const char* key : {"volumeName", "storageClassName"}) {
    if (!lookup::has(before, key)) lookup::copy_member(spec.json(), lookup::make(allowed), key);
  }
  const Json& requests = lookup::at(spec.json(), "resources", "requests");
  if (lookup::text(live, "status", "phase") == "Bound") {
    lookup::copy_member(requests, lookup::make(allowed, "resources", "requests"), "storage");
    lookup::copy_member(spec.json(), lookup::make(allowed), "volumeAttributesClassName");
  }
  if (allowed != spec.json()) {
    spec.forbidden(
        "spec is immutable after creation except resources.requests and volumeAttributesClassName "
        "for bound claims");
  }
  const Quantity wanted = claimed_storage(requests);
  if (wanted < claimed_storage(lookup::at(before, "resources", "requests")) &&
      wanted <= claimed_storage(lookup::at(live, "status", "capacity"))) {
    spec["resources"]["requests"]["storage"].forbidden(
        "field can not be less than status.capacity");
  }
}

}  // namespace

void validate_config_map(const Check& map, const Json& live) {
  validate_frozen_data(map, live);
  const Check data = map["data"];
  for (const auto& entry : lookup::members(map.json(), "binaryData")) {
    if (!data[entry.key()]) continue;
    data.add(Cause::invalid(data.entry(entry.key()).path(), Json(entry.key()),
                            "duplicate of key present in binaryData"));
  }
  const std::size_t bytes = validate_data_keys(data, false);
  if (bytes + validate_data_keys(map["binaryData"], true) > max_data_bytes) {
    map.add(Cause::too_long("[]", max_data_bytes));
  }
}

void validate_secret(const Check& secret, const Json& live) {
  if (!live.is_null()) secret["type"].unchanged_from(lookup::at(live, "type"));
  validate_frozen_data(secret, live);
  if (validate_data_keys(secret["data"], true) > max_data_bytes) {
    secret.add(Cause::too_long("data", max_data_bytes));
  }
  validate_secret_type(secret);
}

void validate_volume_claim(const Check& claim, const Json& live) {
  const Check spec = claim["spec"];
  const Check modes = spec["accessModes"];
  modes.required("at least 1 access mode is required");
  for (const Check& mode : modes.items()) {
    mode.named(modes.path())
        .one_of({"ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"});
  }
  const Check requests = spec["resources"]["requests"];
  const Check storage = requests["storage"].named("spec.resources[storage]");
  storage.required();
  if (storage && claimed_storage(requests.json()) <= Quantity("0")) {
    storage.invalid("must be greater than zero");
  }
  spec["volumeMode"].one_of({"Block", "Filesystem"});
  if (!live.is_null()) validate_claim_update(spec, live);
}

}  // namespace kubeloop::fake::detail
