#include "object/default_value.hpp"

#include <kubeloop/object/dynamic_object.hpp>

#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

template <class T>
void assign_as(const void* from, void* to) {
  as<T>(to) = from == nullptr ? T() : as<T>(from);
}

void assign_value(const TypeTable& table, const void* from, void* to);

void assign_struct(const TypeTable& table, const void* from, void* to) {
  for (const Field& field : table.fields) {
    assign_value(*field.type, from == nullptr ? nullptr : field.in(from), field.in(to));
  }
  if (table.unknown_offset >= 0) {
    const Field member{.offset = static_cast<std::uint32_t>(table.unknown_offset)};
    assign_as<UnknownFields>(from == nullptr ? nullptr : member.in(from), member.in(to));
  }
  if (table.others_offset >= 0) {
    other_fields_of(table, to) = from == nullptr ? JsonObject() : other_fields_of(table, from);
  }
}

void assign_enumerator(const EnumAccess& enumeration, const void* from, void* to) {
  const std::size_t index = from == nullptr ? 0 : enumeration.get(from);
  if (index < enumeration.names.size()) enumeration.set(to, index);
}

/// A null `from` stands for zero.
void assign_value(const TypeTable& table, const void* from, void* to) {
  switch (table.shape) {
    case Shape::boolean:
      return assign_as<bool>(from, to);
    case Shape::int32:
      return assign_as<std::int32_t>(from, to);
    case Shape::int64:
      return assign_as<std::int64_t>(from, to);
    case Shape::real:
      return assign_as<double>(from, to);
    case Shape::string:
      return assign_as<std::string>(from, to);
    case Shape::quantity:
      return assign_as<Quantity>(from, to);
    case Shape::int_or_string:
      return assign_as<IntOrString>(from, to);
    case Shape::time:
      return assign_as<Time>(from, to);
    case Shape::micro_time:
      return assign_as<MicroTime>(from, to);
    case Shape::duration:
      return assign_as<Duration>(from, to);
    case Shape::raw_json:
      return assign_as<RawJson>(from, to);
    case Shape::json:
      return assign_as<Json>(from, to);
    case Shape::dynamic:
      return assign_as<DynamicObject>(from, to);
    case Shape::message:
    case Shape::one_of:
      return table.enumeration == nullptr ? assign_struct(table, from, to)
                                          : assign_enumerator(*table.enumeration, from, to);
    case Shape::optional:
    case Shape::list:
    case Shape::map:
      table.container->clear(to);
      if (from == nullptr) return;
      table.for_each(from, [&](std::string_view key, const void* element) {
        assign_value(*table.element, element, table.container->insert(to, key));
      });
  }
}

}  // namespace

void restore_default(const TypeTable& table, void* value) {
  // A type that cannot be made has no initial values.
  const std::shared_ptr<void> fresh = table.make == nullptr ? nullptr : table.make();
  assign_value(table, fresh.get(), value);
}

}  // namespace kubeloop::detail
