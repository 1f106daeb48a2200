#pragma once

#include <cstdint>
#include <kubeloop/object/json.hpp>
#include <kubeloop/object/object_key.hpp>
#include <kubeloop/object/time.hpp>
#include <optional>
#include <span>
#include <string_view>

namespace kubeloop::fake::detail {

/// Reads JSON that may have any shape: what is missing, or of another type, reads as empty.
class JsonView {
 public:
  JsonView(const Json& json) : json_(&json) {}
  JsonView(const Json* json) : json_(json) {}

  JsonView operator[](std::string_view key) const {
    const JsonObject* object = json_ == nullptr ? nullptr : json_->if_object();
    return object == nullptr ? nullptr : object->if_contains(key);
  }

  [[nodiscard]] bool exists() const { return json_ != nullptr && !json_->is_null(); }
  /// A copy, or null.
  [[nodiscard]] Json copy() const { return exists() ? *json_ : Json(); }
  [[nodiscard]] bool is_true() const { return exists() && json_->is_bool() && json_->get_bool(); }
  [[nodiscard]] std::string_view text() const {
    return exists() && json_->is_string() ? json_->get_string() : std::string_view();
  }
  [[nodiscard]] std::optional<std::int64_t> integer() const {
    return exists() && json_->is_int64() ? std::optional(json_->get_int64()) : std::nullopt;
  }
  [[nodiscard]] std::span<const Json> items() const {
    if (!exists() || !json_->is_array()) return {};
    return {json_->get_array().data(), json_->get_array().size()};
  }
  [[nodiscard]] std::span<const boost::json::key_value_pair> members() const {
    if (!exists() || !json_->is_object()) return {};
    return {json_->get_object().begin(), json_->get_object().size()};
  }
  /// Whether it is a list with this string in it.
  [[nodiscard]] bool holds(std::string_view wanted) const;

  bool operator==(const JsonView& other) const {
    return exists() == other.exists() && (!exists() || *json_ == *other.json_);
  }

 private:
  const Json* json_;
};

/// The metadata of an object.
class MetadataView : public JsonView {
 public:
  explicit MetadataView(JsonView object) : JsonView(object["metadata"]) {}

  [[nodiscard]] std::string_view name() const { return (*this)["name"].text(); }
  [[nodiscard]] std::string_view namespace_() const { return (*this)["namespace"].text(); }
  [[nodiscard]] std::string_view uid() const { return (*this)["uid"].text(); }
  [[nodiscard]] std::string_view version() const { return (*this)["resourceVersion"].text(); }
  [[nodiscard]] ObjectKey key() const { return {std::string(namespace_()), std::string(name())}; }
  [[nodiscard]] bool deleting() const { return (*this)["deletionTimestamp"].exists(); }
  [[nodiscard]] std::int64_t grace_seconds() const {
    return (*this)["deletionGracePeriodSeconds"].integer().value_or(0);
  }
  [[nodiscard]] JsonView finalizers() const { return (*this)["finalizers"]; }
  [[nodiscard]] std::span<const Json> owners() const { return (*this)["ownerReferences"].items(); }
};

/// The member `key` of an object, which becomes an object if it is anything else.
JsonObject& section_of(Json& object, std::string_view key);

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
/// The entry of that type in `status.conditions`.
JsonView condition_in(const Json& object, std::string_view type);

}  // namespace kubeloop::fake::detail
