// Makes your own structs known to kubeloop.
#pragma once

#include <kubeloop/object/detail/user_table.hpp>

#include <boost/preprocessor/cat.hpp>
#include <boost/preprocessor/control/iif.hpp>
#include <boost/preprocessor/punctuation/is_begin_parens.hpp>
#include <boost/preprocessor/seq/enum.hpp>
#include <boost/preprocessor/seq/transform.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/size.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

/// Lists every member of an aggregate, in the struct's own namespace. Leaving one out does not
/// compile. JSON names are the members' names in camelCase, less a final underscore. A member in
/// parentheses takes FieldOptions:
///
///     KUBELOOP_FIELDS(Target, host_name, (pod_ips, .name("podIPs").required()))
///
/// A plain member is always written, and an empty std::optional or Box never is. A member that the
/// JSON lacks keeps its initial value.
#define KUBELOOP_FIELDS(Type, ...)                                                             \
  static_assert(KUBELOOP_DETAIL_FEW(__VA_ARGS__),                                              \
                "KUBELOOP_FIELDS lists 64 members at most: move some of " #Type                \
                "'s into a struct that is .embedded()");                                       \
  static_assert(                                                                               \
      !::kubeloop::detail::leaves_members_out<Type, BOOST_PP_VARIADIC_SIZE(__VA_ARGS__)>(),    \
      "a member of " #Type " is missing: list them all in KUBELOOP_FIELDS");                   \
  KUBELOOP_DETAIL_ALLOW_OFFSETOF                                                               \
  [[maybe_unused]] constexpr auto kubeloop_fields(::kubeloop::detail::Tag<Type>) {             \
    [[maybe_unused]] const auto every_member_must_be_listed = [](const Type& kubeloop_value) { \
      [[maybe_unused]] const auto& [KUBELOOP_DETAIL_EACH(KUBELOOP_DETAIL_BINDING, Type,        \
                                                         __VA_ARGS__)] = kubeloop_value;       \
    };                                                                                         \
    return ::kubeloop::detail::joined_fields(                                                  \
        KUBELOOP_DETAIL_EACH(KUBELOOP_DETAIL_FIELD, Type, __VA_ARGS__));                       \
  }                                                                                            \
  KUBELOOP_DETAIL_RESTORE_WARNINGS                                                             \
  KUBELOOP_DETAIL_CHECK_PLACE(ListsFields, Type, "KUBELOOP_FIELDS")

/// Makes a struct a custom resource, in the struct's own namespace. The kind is the struct's name.
/// ResourceOptions may follow the plural:
///
///     KUBELOOP_RESOURCE(Zone, "example.com", "v1", "zones", .cluster_scoped().short_names("zn"))
///
/// The struct needs `ObjectMeta metadata`. If it has members other than `metadata`, `spec` and
/// `status`, list them all with KUBELOOP_FIELDS first.
#define KUBELOOP_RESOURCE(Type, group, version, ...)                                 \
  [[maybe_unused]] constexpr auto kubeloop_kind(::kubeloop::detail::Tag<Type>) {     \
    return ::kubeloop::detail::user_kind<Type>(                                      \
        group, version, KUBELOOP_DETAIL_FIRST(__VA_ARGS__, ),                        \
        ::kubeloop::ResourceOptions(#Type) KUBELOOP_DETAIL_SECOND(__VA_ARGS__, , )); \
  }                                                                                  \
  KUBELOOP_DETAIL_CHECK_PLACE(UserResource, Type, "KUBELOOP_RESOURCE")

/// Lets an enum be a member, in the enum's own namespace. It travels as a string: the enumerator's
/// name in CamelCase, unless it is given one.
///
///     KUBELOOP_ENUM(Transport, unix_socket, (tcp, .name("TCP")))
///
/// Reading any other string throws DecodeError, and writing an unlisted value InvalidArgument.
#define KUBELOOP_ENUM(Type, ...)                                                                  \
  static_assert(                                                                                  \
      KUBELOOP_DETAIL_FEW(__VA_ARGS__),                                                           \
      "KUBELOOP_ENUM lists 64 enumerators at most: use a std::string with .one_of() for " #Type); \
  [[maybe_unused]] constexpr auto kubeloop_enumerators(::kubeloop::detail::Tag<Type>) {           \
    return std::array{KUBELOOP_DETAIL_EACH(KUBELOOP_DETAIL_ENUMERATOR, Type, __VA_ARGS__)};       \
  }                                                                                               \
  KUBELOOP_DETAIL_CHECK_PLACE(ListsEnumerators, Type, "KUBELOOP_ENUM")

#define KUBELOOP_DETAIL_CHECK_PLACE(Found, Type, macro)               \
  static_assert(::kubeloop::detail::Found<Type>,                      \
                "put " macro " in the namespace that declares " #Type \
                ", before kubeloop first uses that type");

// 1 if there are no more than the 64 entries that Boost.Preprocessor can count, and otherwise 0.
// clang-format off
#define KUBELOOP_DETAIL_FEW(...) KUBELOOP_DETAIL_IS_EMPTY(KUBELOOP_DETAIL_65TH(__VA_ARGS__, \
  ,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,))
#define KUBELOOP_DETAIL_IS_EMPTY(...) KUBELOOP_DETAIL_FIRST(__VA_OPT__(0,) 1,)
#define KUBELOOP_DETAIL_65TH( \
  a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7, \
  c0, c1, c2, c3, c4, c5, c6, c7, d0, d1, d2, d3, d4, d5, d6, d7, \
  e0, e1, e2, e3, e4, e5, e6, e7, f0, f1, f2, f3, f4, f5, f6, f7, \
  g0, g1, g2, g3, g4, g5, g6, g7, h0, h1, h2, h3, h4, h5, h6, h7, \
  entry, ...) entry
// clang-format on

#define KUBELOOP_DETAIL_FIRST(first, ...) first
#define KUBELOOP_DETAIL_SECOND(first, second, ...) second
#define KUBELOOP_DETAIL_EACH(macro, Type, ...) \
  BOOST_PP_SEQ_ENUM(BOOST_PP_SEQ_TRANSFORM(macro, Type, KUBELOOP_DETAIL_SEQUENCE(__VA_ARGS__)))
// Of too many it takes one, since GCC shows the preprocessor's errors before the static_assert.
#define KUBELOOP_DETAIL_SEQUENCE(...)                                      \
  BOOST_PP_IIF(KUBELOOP_DETAIL_FEW(__VA_ARGS__), BOOST_PP_VARIADIC_TO_SEQ, \
               KUBELOOP_DETAIL_ONLY_FIRST)(__VA_ARGS__)
#define KUBELOOP_DETAIL_ONLY_FIRST(first, ...) (first)

// An entry is `member` or `(member, options)`.
#define KUBELOOP_DETAIL_PAIR(entry) BOOST_PP_IIF(BOOST_PP_IS_BEGIN_PARENS(entry), entry, (entry, ))
#define KUBELOOP_DETAIL_CALL(macro, arguments) macro arguments
#define KUBELOOP_DETAIL_OPTIONS_OF(member, options) options
#define KUBELOOP_DETAIL_MEMBER(entry) \
  KUBELOOP_DETAIL_CALL(KUBELOOP_DETAIL_FIRST, KUBELOOP_DETAIL_PAIR(entry))

#define KUBELOOP_DETAIL_BINDING(step, Type, entry) \
  BOOST_PP_CAT(listed_, KUBELOOP_DETAIL_MEMBER(entry))
#define KUBELOOP_DETAIL_FIELD(step, Type, entry)                                                   \
  ::kubeloop::detail::user_field(                                                                  \
      offsetof(Type, KUBELOOP_DETAIL_MEMBER(entry)),                                               \
      ::kubeloop::FieldOptions<decltype(Type::KUBELOOP_DETAIL_MEMBER(entry))>(                     \
          ::kubeloop::detail::json_name<BOOST_PP_STRINGIZE(KUBELOOP_DETAIL_MEMBER(entry))>.view()) \
          KUBELOOP_DETAIL_CALL(KUBELOOP_DETAIL_OPTIONS_OF, KUBELOOP_DETAIL_PAIR(entry)))
#define KUBELOOP_DETAIL_ENUMERATOR(step, Type, entry)                \
  ::kubeloop::detail::Enumerator<Type>(                              \
      Type::KUBELOOP_DETAIL_MEMBER(entry),                           \
      ::kubeloop::detail::enumerator_name<                           \
          BOOST_PP_STRINGIZE(KUBELOOP_DETAIL_MEMBER(entry))>.view()) \
          KUBELOOP_DETAIL_CALL(KUBELOOP_DETAIL_OPTIONS_OF, KUBELOOP_DETAIL_PAIR(entry))
