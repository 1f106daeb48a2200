// All that the output of `kubeloop generate` uses, besides the value types. Code that one release
// generated compiles against every later one: these macros and the methods of GeneratedMember and
// GeneratedKind are only ever added to. Write your own types with fields.hpp instead.
#pragma once

#include <kubeloop/object/crd.hpp>
#include <kubeloop/object/detail/generated.hpp>

/// Ends the body of a struct.
#define KUBELOOP_GENERATED_STRUCT(Type)         \
  ::kubeloop::UnknownFields unknown_fields{};   \
  bool operator==(const Type&) const = default; \
  static const ::kubeloop::detail::TypeTable kubeloop_table;
/// Ends the body of a struct that a server stores.
#define KUBELOOP_GENERATED_RESOURCE(Type)         \
  KUBELOOP_GENERATED_STRUCT(Type)                 \
  static constexpr bool kubeloop_resource = true; \
  static constexpr bool kubeloop_custom = true;

/// In one source file, for each struct: its name, then a KUBELOOP_MEMBER for each member but
/// `other_fields`, each followed by a comma.
#define KUBELOOP_DEFINE_STRUCT(Type, ...) \
  KUBELOOP_DETAIL_DEFINE(Type, nullptr, nullptr, __VA_ARGS__)
/// The same for a resource, with a GeneratedKind after its name.
#define KUBELOOP_DEFINE_RESOURCE(Type, kind, ...)                                                 \
  KUBELOOP_DETAIL_ALLOW_OFFSETOF                                                                  \
  constexpr auto kubeloop_kind_of_##Type = (kind).detail_table(offsetof(Type, metadata));         \
  KUBELOOP_DETAIL_RESTORE_WARNINGS                                                                \
  KUBELOOP_DETAIL_DEFINE(Type, &kubeloop_kind_of_##Type, &::kubeloop::detail::make_default<Type>, \
                         __VA_ARGS__)
/// Gives a GeneratedMember.
#define KUBELOOP_MEMBER(member, json_name)                                                     \
  ::kubeloop::GeneratedMember(json_name,                                                       \
                              ::kubeloop::detail::table_of<decltype(KubeloopOwner::member)>(), \
                              offsetof(KubeloopOwner, member))

#define KUBELOOP_DETAIL_DEFINE(Type, kind, make, ...)                                          \
  KUBELOOP_DETAIL_ALLOW_OFFSETOF                                                               \
  constexpr auto kubeloop_fields_of_##Type = [] {                                              \
    using KubeloopOwner [[maybe_unused]] = Type;                                               \
    return ::kubeloop::detail::generated_fields({__VA_ARGS__ ::kubeloop::GeneratedMember()});  \
  }();                                                                                         \
  constinit const ::kubeloop::detail::TypeTable Type::kubeloop_table =                         \
      ::kubeloop::detail::generated_table<Type>(#Type, kubeloop_fields_of_##Type, kind, make); \
  KUBELOOP_DETAIL_RESTORE_WARNINGS

namespace kubeloop {

/// Describes one member of a generated struct. KUBELOOP_MEMBER makes one.
class GeneratedMember {
 public:
  constexpr GeneratedMember() = default;
  constexpr GeneratedMember(std::string_view json_name, const detail::TypeTable* type,
                            std::size_t offset)
      : field_{.name = json_name, .type = type, .offset = static_cast<std::uint32_t>(offset)} {}

  /// `required`, `base64`, `merge_keys`, `as_set` and `atomic` mean what those of FieldOptions do.
  constexpr GeneratedMember& required() {
    field_.presence = detail::Presence::required;
    field_.mandatory = true;
    return *this;
  }
  constexpr GeneratedMember& base64() {
    field_.base64 = true;
    return *this;
  }
  constexpr GeneratedMember& merge_keys(const char* json_names) {
    field_.merge = detail::Merge::by_keys;
    field_.merge_keys = json_names;
    return *this;
  }
  constexpr GeneratedMember& as_set() {
    field_.merge = detail::Merge::set;
    return *this;
  }
  constexpr GeneratedMember& atomic() {
    field_.merge = detail::Merge::atomic;
    return *this;
  }

  /// For the library's own use.
  [[nodiscard]] constexpr const detail::Field& detail_field() const { return field_; }

 private:
  detail::Field field_;
};

/// Names a generated resource, which is namespaced and has no subresource unless told otherwise.
class GeneratedKind {
 public:
  /// Keeps the views and not the text, so give it literals.
  constexpr GeneratedKind(std::string_view group, std::string_view version, std::string_view kind,
                          std::string_view plural)
      : kind_{.group = group, .version = version, .kind = kind, .plural = plural} {}

  /// Its objects are in no namespace.
  constexpr GeneratedKind& cluster_scoped() {
    kind_.scope = Scope::cluster;
    return *this;
  }
  /// Those that it has, separated by commas, as in "status,scale".
  constexpr GeneratedKind& subresources(std::string_view names) {
    kind_.subresources = names;
    return *this;
  }
  /// The CRD as JSON, in pieces, since compilers limit the length of a literal.
  constexpr GeneratedKind& crd(std::span<const std::string_view> pieces) {
    kind_.definition = pieces;
    return *this;
  }

  /// For the library's own use.
  [[nodiscard]] constexpr detail::KindTable detail_table(std::size_t metadata_offset) const {
    detail::KindTable table = kind_;
    table.metadata_offset = static_cast<std::int32_t>(metadata_offset);
    return table;
  }

 private:
  detail::KindTable kind_;
};

namespace detail {

/// The last member only marks the end, so that a struct may have none.
template <std::size_t count>
// NOLINTNEXTLINE(*-avoid-c-arrays): only an array deduces its length from braces.
constexpr auto generated_fields(const GeneratedMember (&members)[count]) {
  std::array<Field, count - 1> fields{};
  const GeneratedMember* member = members;
  for (Field& field : fields) field = (member++)->detail_field();
  return fields;
}

KUBELOOP_DETAIL_ALLOW_OFFSETOF

template <class T>
constexpr TypeTable generated_table(std::string_view name, std::span<const Field> fields,
                                    const KindTable* kind, std::shared_ptr<void> (*make)()) {
  TypeTable table{.shape = Shape::message,
                  .verbatim = true,
                  .unknown_offset = offsetof(T, unknown_fields),
                  .name = name,
                  .fields = fields,
                  .kind = kind,
                  .make = make};
  if constexpr (requires { &T::other_fields; }) {
    static_assert(std::same_as<decltype(T::other_fields), JsonObject>);
    table.others_offset = offsetof(T, other_fields);
  }
  return table;
}

KUBELOOP_DETAIL_RESTORE_WARNINGS

}  // namespace detail
}  // namespace kubeloop
