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

const Field* field_at(const TypeTable& table, const void* object, const void* member);

}  // namespace detail

/// A field somewhere inside a T, named by the members that lead to it:
/// `FieldPath(&Deployment::spec, &DeploymentSpec::paused)`. Through a list or map it means that
/// field of every element. A chain that does not connect does not compile.
template <class T>
class FieldPath {
 public:
  template <class Member, class... Rest>
  FieldPath(Member T::* first, Rest... rest) {  // NOLINT(google-explicit-constructor)
    append<T>(first, rest...);
  }

  /// For the library's own use.
  [[nodiscard]] const detail::FieldChain& detail_chain() const { return chain_; }

 private:
  template <class Expected, class Owner, class Member, class... Rest>
  void append(Member Owner::* member, Rest... rest) {
    static_assert(std::same_as<Expected, Owner>,
                  "each member of a FieldPath must belong to the type of the one before it");
    const Owner probe{};
    chain_.push_back(detail::field_at(*detail::table_of<Owner>(), &probe, &(probe.*member)));
    if constexpr (sizeof...(Rest) > 0) append<typename detail::Innermost<Member>::Type>(rest...);
  }

  detail::FieldChain chain_;
};

}  // namespace kubeloop
