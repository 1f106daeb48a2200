// What a server knows about one version of one kind. Nothing here stores, waits or draws lots.
//
// A write takes these steps, where `live` is the stored object, or null for a create:
//
//   create, update   decode, record_update,                        prepare, validate
//   patch            (patch a copy of live), decode, record_update, prepare, validate
//   apply            apply,                                         prepare, validate
//   scale            update_scale or apply_scale,                   prepare, validate
//
// Just before `prepare` the caller sets the name, uid and timestamps. Afterwards a write that
// changes nothing is `== *live`, once the resourceVersions agree. The caller validates metadata.
#pragma once

#include <cstdint>
#include <kubeloop/object/detail/type_table.hpp>
#include <memory>
#include <optional>

#include "fake/schema/causes.hpp"
#include "fake/schema/writer.hpp"

namespace kubeloop::fake::detail {

class ServiceAllocator;
struct FieldManager;
struct KindRules;
struct Schema;

enum class NameRule : std::uint8_t { dns_subdomain, dns_label, dns_1035_label, path_segment };

/// Immutable, and so safe to share between threads.
class Kind {
 public:
  /// For a table of built_in_kinds(). Made on first use, once in a process.
  static std::shared_ptr<const Kind> built_in(const kubeloop::detail::TypeTable& table);
  /// autoscaling/v1 Scale.
  static const Kind& of_scales();
  /// For one version of a CustomResourceDefinition that has passed `prepare` and `validate`.
  static std::shared_ptr<const Kind> custom(const Json& definition, std::string_view version);

  [[nodiscard]] const ApiResource& resource() const { return resource_; }
  [[nodiscard]] bool is_custom() const { return custom_ != nullptr; }
  [[nodiscard]] bool has_status() const { return has_status_; }
  [[nodiscard]] bool has_scale() const { return scale_.has_value(); }
  [[nodiscard]] NameRule name_rule() const;
  /// A PUT to a name that does not exist creates it.
  [[nodiscard]] bool creates_on_update() const;
  /// A PUT may leave the resourceVersion out.
  [[nodiscard]] bool updates_unconditionally() const;
  /// What the kind's definition asks for and the fake does not do, each as a phrase such as
  /// "CEL rules (x-kubernetes-validations)".
  [[nodiscard]] const std::vector<std::string>& unmodelled() const { return unmodelled_; }

  /// Turns a body into the object that a server would hold: sets apiVersion and kind, drops unknown
  /// fields, nulls and zeros, and fills in defaults. Returns the paths of the unknown fields, such
  /// as "spec.colour". Throws Rejection (400) if a value does not fit its built-in type.
  std::vector<std::string> decode(Json& object) const;
  /// Fills in defaults alone, as a server does when it reads a custom object from storage.
  void set_defaults(Json& object) const;

  /// `live` after a strategic merge patch. Throws Rejection: 415 for a custom kind.
  [[nodiscard]] Json strategic_merge(Json live, const Json& patch) const;
  /// Brings the managedFields of a decoded `object` up to date, for a write other than an apply.
  void record_update(const Json* live, Json& object, const Writer& writer) const;
  /// The decoded object, with its managedFields, after a server-side apply. Throws Rejection: 409
  /// for conflicts, 400 for a wrong apiVersion or kind, 500 for what does not fit the schema.
  [[nodiscard]] Json apply(const Json* live, const Json& configuration, const Writer& writer) const;

  /// Puts back what this (sub)resource cannot change, and sets what the server owns: the
  /// generation, the first status, a Job's selector, a Service's addresses. Throws Rejection (422)
  /// if an address or port is taken.
  void prepare(const Json* live, Json& object, const Writer& writer,
               const ServiceAllocator& allocator) const;
  /// What is wrong with a prepared object, its metadata apart. Empty if it may be stored.
  [[nodiscard]] Causes validate(const Json* live, const Json& object,
                                std::string_view subresource) const;

  /// The autoscaling/v1 Scale of an object. Throws Rejection if it has none to give.
  [[nodiscard]] Json scale_of(const Json& object) const;
  /// The same, but a custom object that names no count yet has a Scale with only metadata.
  [[nodiscard]] Json scale_or_blank(const Json& object) const;
  /// `live` after its Scale was replaced, or patched, to be `scale`. The result has the Scale's
  /// resourceVersion, if that has one. Throws Rejection (422) for a negative count.
  [[nodiscard]] Json update_scale(const Json& live, const Json& scale, const Writer& writer) const;
  /// The same for an apply to its Scale, which may also conflict.
  [[nodiscard]] Json apply_scale(const Json& live, const Json& scale, const Writer& writer) const;

  /// Whether a field selector may name `field`. All kinds have metadata.name.
  [[nodiscard]] bool selects_by(std::string_view field) const;
  /// What a selector compares with, for such a field.
  [[nodiscard]] std::string field_value(const Json& object, std::string_view field) const;

  /// A Table's columnDefinitions, and the cells of one row.
  [[nodiscard]] JsonArray table_columns() const;
  [[nodiscard]] JsonArray table_cells(const Json& object, Time now) const;

  [[nodiscard]] const Schema& schema() const { return *schema_; }
  /// A built-in kind's table, or null.
  [[nodiscard]] const kubeloop::detail::TypeTable* table() const { return table_; }
  /// A custom kind's entry in `spec.versions`, or null.
  [[nodiscard]] const Json* custom_version() const;

 private:
  struct Custom;
  struct ScalePaths {
    std::string wanted_replicas{};
    std::string actual_replicas{};
    std::string selector{};
  };

  Kind() = default;
  [[nodiscard]] FieldManager field_manager(const Writer& writer) const;
  void keep_unreachable(const Json& live, Json& object, std::string_view subresource) const;
  void count_generation(const Json* live, Json& object) const;
  [[nodiscard]] const ScalePaths& scale_paths() const;
  [[nodiscard]] Json scaled(const Json& live, const Json& scale) const;

  ApiResource resource_;
  std::string api_version_;
  /// An object in which nothing is set.
  Json blank_;
  const kubeloop::detail::TypeTable* table_ = nullptr;
  const Schema* schema_ = nullptr;
  const KindRules* rules_ = nullptr;
  std::shared_ptr<const Custom> custom_;
  bool has_status_ = false;
  std::optional<ScalePaths> scale_;
  std::vector<std::string> unmodelled_;
};

}  // namespace kubeloop::fake::detail
