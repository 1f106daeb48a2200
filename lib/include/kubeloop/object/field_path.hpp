#pragma once

#include <kubeloop/object/detail/table_of.hpp>

namespace kubeloop {

namespace detail {

template <class T>
struct Innermost {
  using Type = T;
};
template <class T>
struct Innermost<std::optional<T>> : Innermost<T> {};
template <class T>
struct Innermost<Box<T>> : Innermost<T> {};
template <class T>
struct Innermost<std::vector<T>> : Innermost<T> {};
template <class T>
struct Innermost<std::map<std::string, T>> : Innermost<T> {};

/// The fields from an object down to one of its members.
using FieldChain = std::vector<const Field*>;

/// Where a member lies: in the struct of that table, or in one that is embedded there.
struct MemberPlace {
  const TypeTable* table = nullptr;
  std::ptrdiff_t offset = 0;
};

/// Adds the field of that type at that place to `chain`, and is true. An embedded struct is no
/// field, and cannot be the `last` step.
bool add_field_at(MemberPlace place, const TypeTable* type, bool last, FieldChain& chain);

}  // namespace detail

/// A field somewhere inside a T, named by the members that lead to it:
/// `FieldPath(&Deployment::spec, &DeploymentSpec::paused)`. Through a list or map it means that
/// field of every element. A chain that does not connect does not compile.
template <class T>
class FieldPath {
 public:
  /// Takes pointers to members, from T inwards.
  template <class Member, class... Rest>
  FieldPath(Member T::* first, Rest... rest) {  // NOLINT(google-explicit-constructor)
    append<T>({.table = detail::table_of<T>()}, first, rest...);
  }

  /// For the library's own use.
  [[nodiscard]] const detail::FieldChain& detail_chain() const { return chain_; }

 private:
  template <class Expected, class Owner, class Member, class... Rest>
  void append(detail::MemberPlace place, Member Owner::* member, Rest... rest) {
    static_assert(std::same_as<Expected, Owner>,
                  "each member of a FieldPath must belong to the type of the one before it");
    const Owner probe{};
    place.offset +=
        reinterpret_cast<const char*>(&(probe.*member)) - reinterpret_cast<const char*>(&probe);
    using Inner = typename detail::Innermost<Member>::Type;
    if (detail::add_field_at(place, detail::table_of<Member>(), sizeof...(Rest) == 0, chain_)) {
      place = {.table = detail::table_of<Inner>()};
    }
    if constexpr (sizeof...(Rest) > 0) append<Inner>(place, rest...);
  }

  detail::FieldChain chain_;
};

}  // namespace kubeloop
