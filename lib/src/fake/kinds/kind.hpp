// The server's one way to the steps that depend on a kind. Each step has a file of its own, whose
// header gives its contract. None of them stores, waits or draws lots.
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

#include <memory>
#include <utility>

#include "fake/kinds/decoding.hpp"
#include "fake/kinds/kind_facts.hpp"
#include "fake/kinds/ownership.hpp"
#include "fake/kinds/preparation.hpp"
#include "fake/kinds/scale.hpp"
#include "fake/kinds/selectable_fields.hpp"
#include "fake/kinds/table.hpp"
#include "fake/kinds/write_validation.hpp"
#include "fake/schema/normalize.hpp"

namespace kubeloop::fake::detail {

/// Immutable, and so safe to share between threads.
class Kind {
 public:
  /// For a table of built_in_kinds(). Made on first use, once in a process.
  static std::shared_ptr<const Kind> built_in(const kubeloop::detail::TypeTable& table);
  /// autoscaling/v1 Scale.
  static const Kind& of_scales();
  /// For one version of a CustomResourceDefinition that has passed `prepare` and `validate`.
  static std::shared_ptr<const Kind> custom(const Json& definition, std::string_view version);

  [[nodiscard]] const ApiResource& resource() const { return facts_.resource; }
  [[nodiscard]] bool is_custom() const { return facts_.is_custom(); }
  [[nodiscard]] bool has_status() const { return facts_.has_status; }
  [[nodiscard]] bool has_scale() const { return facts_.scale.has_value(); }
  [[nodiscard]] const std::vector<std::string>& unmodelled() const { return facts_.unmodelled; }
  [[nodiscard]] std::vector<std::string> newer_fields_in(const Json& object) const {
    return facts_.newer_fields.set_in(object);
  }
  [[nodiscard]] const Schema& schema() const { return *facts_.schema; }
  /// A built-in kind's table, or null.
  [[nodiscard]] const kubeloop::detail::TypeTable* table() const { return facts_.table; }
  /// A custom kind's entry in `spec.versions`, or null.
  [[nodiscard]] const Json* custom_version() const {
    return is_custom() ? &facts_.custom->version : nullptr;
  }
  [[nodiscard]] NameRule name_rule() const;
  /// A PUT to a name that does not exist creates it.
  [[nodiscard]] bool creates_on_update() const;
  /// A PUT may leave the resourceVersion out.
  [[nodiscard]] bool updates_unconditionally() const;

  std::vector<std::string> decode(Json& object) const { return decode_object(facts_, object); }
  /// Fills in defaults alone, as a server does when it reads a custom object from storage.
  void set_defaults(Json& object) const { fill_defaults(schema(), object); }
  [[nodiscard]] Json strategic_merge(Json live, const Json& patch) const {
    return patch_strategically(facts_, std::move(live), patch);
  }
  void record_update(const Json* live, Json& object, const Writer& writer) const {
    detail::record_update(facts_, live, object, writer);
  }
  [[nodiscard]] Json apply(const Json* live, const Json& configuration,
                           const Writer& writer) const {
    return apply_configuration(facts_, live, configuration, writer);
  }
  void prepare(const Json* live, Json& object, const Writer& writer,
               const ServiceAllocator& allocator) const {
    prepare_write(facts_, live, object, writer, allocator);
  }
  [[nodiscard]] Causes validate(const Json* live, const Json& object, std::string_view subresource,
                                std::vector<std::string>* warnings = nullptr) const {
    return validate_write(facts_, live, object, subresource, warnings);
  }

  [[nodiscard]] Json scale_of(const Json& object) const { return detail::scale_of(facts_, object); }
  [[nodiscard]] Json scale_or_blank(const Json& object) const {
    return detail::scale_or_blank(facts_, object);
  }
  [[nodiscard]] Json update_scale(const Json& live, const Json& scale, const Writer& writer) const {
    return detail::update_scale(facts_, live, scale, writer);
  }
  [[nodiscard]] Json apply_scale(const Json& live, const Json& scale, const Writer& writer) const {
    return detail::apply_scale(facts_, live, scale, writer);
  }

  [[nodiscard]] bool selects_by(std::string_view field) const {
    return detail::selects_by(facts_, field);
  }
  [[nodiscard]] std::string field_value(const Json& object, std::string_view field) const {
    return selected_value(facts_, object, field);
  }
  [[nodiscard]] JsonArray table_columns() const { return detail::table_columns(facts_); }
  [[nodiscard]] JsonArray table_cells(const Json& object, Time now) const {
    return detail::table_cells(facts_, object, now);
  }

 private:
  explicit Kind(KindFacts facts) : facts_(std::move(facts)) {}

  KindFacts facts_;
};

}  // namespace kubeloop::fake::detail
