// The parts that all objects have: metadata, finalizers and conditions.
#pragma once

#include <cstdint>
#include <kubeloop/object/json.hpp>
#include <kubeloop/object/object_key.hpp>
#include <kubeloop/object/time.hpp>
#include <optional>
#include <string_view>

#include "object/lookup.hpp"

namespace kubeloop::fake::detail {

/// What `json` points to, or a null value.
inline const Json& or_null(const Json* json) {
  static const Json null;
  return json == nullptr ? null : *json;
}

/// The metadata of an object, which must outlive the view. That of no object reads as empty.
class MetadataView {
 public:
  explicit MetadataView(const Json& object) : metadata_(lookup::at(object, "metadata")) {}
  explicit MetadataView(const Json* object) : MetadataView(or_null(object)) {}

  const Json& operator[](std::string_view key) const { return lookup::at(metadata_, key); }

  [[nodiscard]] std::string_view name() const { return lookup::text(metadata_, "name"); }
  [[nodiscard]] std::string_view namespace_() const { return lookup::text(metadata_, "namespace"); }
  [[nodiscard]] std::string_view uid() const { return lookup::text(metadata_, "uid"); }
  [[nodiscard]] std::string_view version() const {
    return lookup::text(metadata_, "resourceVersion");
  }
  [[nodiscard]] ObjectKey key() const { return {std::string(namespace_()), std::string(name())}; }
  [[nodiscard]] std::optional<std::string_view> label(std::string_view key) const {
    const Json& value = lookup::at(metadata_, "labels", key);
    return value.is_null() ? std::nullopt : std::optional(lookup::text(value));
  }
  [[nodiscard]] bool deleting() const { return lookup::has(metadata_, "deletionTimestamp"); }
  [[nodiscard]] std::int64_t grace_seconds() const {
    return lookup::integer(metadata_, "deletionGracePeriodSeconds");
  }
  [[nodiscard]] const JsonArray& owners() const {
    return lookup::items(metadata_, "ownerReferences");
  }
  [[nodiscard]] const JsonArray& finalizers() const {
    return lookup::items(metadata_, "finalizers");
  }
  [[nodiscard]] bool has_finalizer(std::string_view name) const;

 private:
  const Json& metadata_;
};

/// Sets a member, or removes it if the value is null or an empty list.
void put_or_erase(JsonObject& object, std::string_view key, Json value);

/// Makes the list `finalizers` of `section` hold `name`, or not hold it.
void set_finalizer(JsonObject& section, std::string_view name, bool wanted);

struct StatusCondition {
  std::string_view type{};
  bool status = false;
  std::string_view reason{};
  std::string_view message{};
};

/// Puts a condition in `status.conditions`. Its lastTransitionTime moves only with its status.
void put_condition(Json& object, const StatusCondition& condition, Time now);
/// The status of that condition: "True", "False", or "" if the object lacks it.
std::string_view condition_status(const Json& object, std::string_view type);

}  // namespace kubeloop::fake::detail
