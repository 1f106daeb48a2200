// Builds the tables of structs that users describe with the macros.
#pragma once

#include <cstddef>
#include <kubeloop/object/field_options.hpp>
#include <kubeloop/object/resource.hpp>

// offsetof is sound for any struct without virtual bases; compilers warn about more than those.
#define KUBELOOP_DETAIL_ALLOW_OFFSETOF \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"")
#define KUBELOOP_DETAIL_RESTORE_WARNINGS _Pragma("GCC diagnostic pop")

namespace kubeloop::detail {

struct OptionsAccess {
  static constexpr Field field(const FieldOptions& options) { return options.field_; }
  static constexpr KindTable kind(const ResourceOptions& options) { return options.kind_; }
};

/// A member's name in camelCase.
template <std::size_t capacity>
struct CamelCase {
  // NOLINTNEXTLINE(*-avoid-c-arrays,google-explicit-constructor): it takes a string literal.
  constexpr CamelCase(const char (&member)[capacity]) {
    bool capital = false;
    for (const char letter : std::string_view(member)) {
      if (letter != '_') {
        const bool raise = capital && letter >= 'a' && letter <= 'z';
        letters.at(size++) = raise ? static_cast<char>(letter - 'a' + 'A') : letter;
      }
      capital = letter == '_' && size > 0;
    }
  }
  [[nodiscard]] constexpr std::string_view view() const { return {letters.data(), size}; }

  std::array<char, capacity> letters{};
  std::size_t size = 0;
};

template <CamelCase name>
inline constexpr auto json_name = name;

template <class Member>
constexpr Field user_field(std::size_t offset, const FieldOptions& options) {
  Field field = OptionsAccess::field(options);
  field.type = table_of<Member>();
  field.offset = static_cast<std::uint32_t>(offset);
  return field;
}

template <class T>
concept ListsFields = requires { kubeloop_fields(Tag<T>{}); };
template <class T>
concept HasSpec = requires(T object) { object.spec; };
template <class T>
concept HasStatus = requires(T object) { object.status; };

/// Whether an aggregate has more than `sizeof...(Index)` members.
struct AnyMember {
  template <class T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};
template <class T, std::size_t... Index>
constexpr bool has_more_members(std::index_sequence<Index...> /*members*/) {
  return requires { T{(void(Index), AnyMember{})..., {}}; };
}

KUBELOOP_DETAIL_ALLOW_OFFSETOF

template <class T>
constexpr KindTable user_kind(std::string_view group, std::string_view version,
                              std::string_view plural, const ResourceOptions& options) {
  static_assert(
      requires(T object) {
        { object.metadata } -> std::same_as<ObjectMeta&>;
      }, "a KUBELOOP_RESOURCE needs the member `ObjectMeta metadata`");
  static_assert(
      ListsFields<T> ||
          !has_more_members<T>(std::make_index_sequence<1 + int{HasSpec<T>} + int{HasStatus<T>}>()),
      "this resource has members other than metadata, spec and status: list them all "
      "with KUBELOOP_FIELDS, before KUBELOOP_RESOURCE");
  KindTable kind = OptionsAccess::kind(options);
  kind.group = group;
  kind.version = version;
  kind.plural = plural;
  kind.subresources = HasStatus<T> ? "status" : "";
  kind.metadata_offset = offsetof(T, metadata);
  return kind;
}

template <class T>
constexpr auto user_fields() {
  if constexpr (ListsFields<T>) {
    return kubeloop_fields(Tag<T>{});
  } else if constexpr (UserResource<T>) {
    std::array<Field, 1 + int{HasSpec<T>} + int{HasStatus<T>}> fields{
        user_field<ObjectMeta>(offsetof(T, metadata), FieldOptions("metadata"))};
    if constexpr (HasSpec<T>) {
      fields[1] = user_field<decltype(T::spec)>(offsetof(T, spec), FieldOptions("spec"));
    }
    if constexpr (HasStatus<T>) {
      fields.back() = user_field<decltype(T::status)>(offsetof(T, status), FieldOptions("status"));
    }
    return fields;
  } else {
    return std::array<Field, 0>{};
  }
}

KUBELOOP_DETAIL_RESTORE_WARNINGS

template <std::size_t count>
constexpr bool has_distinct_names(const std::array<Field, count>& fields) {
  for (const Field& field : fields) {
    for (const Field& other : fields) {
      if (&field != &other && field.name == other.name) return false;
    }
  }
  return true;
}

template <class T>
inline constexpr KindTable user_kind_table = kubeloop_kind(Tag<T>{});

template <class T>
  requires ListsFields<T> || UserResource<T> || std::is_empty_v<T>
struct Describe<T> {
  static constexpr auto fields = user_fields<T>();
  static_assert(has_distinct_names(fields), "two members have the same JSON name");

  static constexpr TypeTable table() {
    TypeTable described{.shape = Shape::message, .fields = fields, .make = &make_default<T>};
    if constexpr (UserResource<T>) {
      described.kind = &user_kind_table<T>;
      described.name = described.kind->kind;
    }
    return described;
  }
};

}  // namespace kubeloop::detail
