// One object, taken through the steps of each write with no server around it.
#pragma once

#include <kubeloop/object/patch.hpp>
#include <kubeloop/object/yaml.hpp>

#include "api/built_in_kinds.hpp"
#include "fake/kinds/kind.hpp"
#include "fake/kinds/service_allocator.hpp"
#include "object/field_set.hpp"
#include "object/lookup.hpp"

namespace kubeloop::test {

class LoneObject {
 public:
  using Kind = fake::detail::Kind;
  using Writer = fake::detail::Writer;

  LoneObject(std::string_view api_version, std::string_view name)
      : kind_(Kind::built_in(*detail::find_built_in_kind(api_version, name))) {}

  /// The custom kind Thing, with that schema for its `spec`, and `version` added to its version.
  static LoneObject custom(std::string_view spec, std::string_view version = "{}") {
    return LoneObject(Kind::custom(definition(spec, version), "v1"));
  }

  static Json definition(std::string_view spec, std::string_view version = "{}") {
    Json result = parse_yaml(R"(
      metadata: {name: things.example.com}
      spec:
        group: example.com
        scope: Namespaced
        names: {kind: Thing, plural: things}
        versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              properties: {status: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    )");
    Json& entry = result.at("spec").at("versions").at(0);
    entry = apply_merge_patch(entry, parse_yaml(version));
    lookup::make(entry, "schema", "openAPIV3Schema", "properties")["spec"] = parse_yaml(spec);
    return result;
  }

  [[nodiscard]] const Kind& kind() const { return *kind_; }
  [[nodiscard]] const Json& object() const { return object_; }
  /// The value at a JSON pointer, or null.
  [[nodiscard]] Json at(std::string_view pointer) const {
    boost::system::error_code error;
    const Json* found = object_.find_pointer(pointer, error);
    return found != nullptr ? *found : Json();
  }
  /// What a manager owns, with spaces between.
  [[nodiscard]] std::string owned_by(std::string_view manager) const {
    std::string text;
    for (const Json& entry : lookup::items(object_, "metadata", "managedFields")) {
      if (lookup::text(entry, "manager") != manager) continue;
      for (const std::string& path : detail::FieldSet::parse(entry.at("fieldsV1")).paths()) {
        text += (text.empty() ? "" : " ") + path;
      }
    }
    return text;
  }

  // Each write returns why it was refused, or nothing.

  /// Creates the object, or changes it by a merge patch.
  std::string write(const Json& patch, Writer writer = {.manager = "editor"}) {
    return attempt(writer, [&] {
      Json next = apply_merge_patch(object_.is_null() ? identity() : object_, patch);
      kind_->decode(next);
      kind_->record_update(live(), next, writer);
      return next;
    });
  }
  std::string write_yaml(std::string_view patch, Writer writer = {.manager = "editor"}) {
    return write(parse_yaml(patch), writer);
  }
  std::string apply(std::string_view yaml, Writer writer = {.manager = "a"}) {
    return attempt(writer, [&] {
      return kind_->apply(live(), apply_merge_patch(identity(), parse_yaml(yaml)), writer);
    });
  }
  std::string scale(std::int64_t count, bool by_apply, Writer writer) {
    writer.subresource = "scale";
    return attempt(writer, [&] {
      Json wanted = parse_yaml("{apiVersion: autoscaling/v1, kind: Scale}");
      lookup::make(wanted, "spec")["replicas"] = count;
      return by_apply ? kind_->apply_scale(object_, wanted, writer)
                      : kind_->update_scale(object_, wanted, writer);
    });
  }

  fake::detail::ServiceAllocator allocator;

 private:
  explicit LoneObject(std::shared_ptr<const Kind> kind) : kind_(std::move(kind)) {}

  [[nodiscard]] const Json* live() const { return object_.is_null() ? nullptr : &object_; }

  [[nodiscard]] Json identity() const {
    return JsonObject{{"apiVersion", kind_->resource().api_version()},
                      {"kind", kind_->resource().kind},
                      {"metadata", JsonObject{{"name", "one"}}}};
  }

  template <class Step>
  std::string attempt(Writer& writer, Step step) {
    writer.now = Time::from_unix(++seconds_);
    try {
      Json next = step();
      lookup::make(next, "metadata")["uid"] = "u1";
      kind_->prepare(live(), next, writer, allocator);
      const auto causes = kind_->validate(live(), next, writer.subresource);
      if (!causes.empty()) return fake::detail::summarize(causes);
      allocator.track(live(), &next);
      object_ = std::move(next);
      return {};
    } catch (const fake::detail::Rejection& rejection) {
      return std::to_string(rejection.code()) + ' ' + rejection.what();
    }
  }

  std::shared_ptr<const Kind> kind_;
  Json object_;
  std::int64_t seconds_ = 0;
};

inline constexpr std::string_view small_workload = R"(
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: web, image: "nginx:1"}]}
)";

}  // namespace kubeloop::test
