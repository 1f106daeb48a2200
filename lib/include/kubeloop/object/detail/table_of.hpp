// Finds or builds the table of a C++ type.
#pragma once

#include <array>
#include <concepts>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/object/box.hpp>
#include <kubeloop/object/detail/type_table.hpp>
#include <kubeloop/object/int_or_string.hpp>
#include <kubeloop/object/quantity.hpp>
#include <kubeloop/object/raw_json.hpp>
#include <kubeloop/object/time.hpp>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace kubeloop::detail {

/// Carries a type into argument-dependent lookup.
template <class T>
struct Tag {};

template <class T>
concept Generated = requires { T::kubeloop_table; };

template <class T>
struct TableOf {
  static const TypeTable kubeloop_table;
};

template <class T>
using TableHolder = std::conditional_t<Generated<T>, T, TableOf<T>>;

/// Only an address, so types can refer to themselves and be described in any order. What builds a
/// table uses TableHolder instead: GCC builds it in the middle of instantiating this function, and
/// could not call it again for a type that contains itself.
template <class T>
constexpr const TypeTable* table_of() {
  return &TableHolder<T>::kubeloop_table;
}

template <class T>
std::shared_ptr<void> make_default() {
  return std::make_shared<T>();
}

/// Specialised for each family of types. fields.hpp adds users' structs.
template <class T>
struct Describe {
  static constexpr TypeTable table() {
    static_assert(sizeof(T) == 0,
                  "kubeloop cannot encode this type. A member can be bool, std::int32_t, "
                  "std::int64_t, double, std::string, Quantity, IntOrString, Time, MicroTime, "
                  "Duration, Json, an API type, a struct with KUBELOOP_FIELDS or an enum with "
                  "KUBELOOP_ENUM in its own namespace, or a std::optional, Box, std::vector or "
                  "std::map<std::string, ...> "
                  "of these.");
    return {};
  }
};

template <class T>
constinit const TypeTable TableOf<T>::kubeloop_table = Describe<T>::table();

template <Shape shape>
struct DescribeScalar {
  static constexpr TypeTable table() { return {.shape = shape}; }
};

// clang-format off
template <> struct Describe<bool> : DescribeScalar<Shape::boolean> {};
template <> struct Describe<std::int32_t> : DescribeScalar<Shape::int32> {};
template <> struct Describe<std::int64_t> : DescribeScalar<Shape::int64> {};
template <> struct Describe<double> : DescribeScalar<Shape::real> {};
template <> struct Describe<std::string> : DescribeScalar<Shape::string> {};
template <> struct Describe<Quantity> : DescribeScalar<Shape::quantity> {};
template <> struct Describe<IntOrString> : DescribeScalar<Shape::int_or_string> {};
template <> struct Describe<Time> : DescribeScalar<Shape::time> {};
template <> struct Describe<MicroTime> : DescribeScalar<Shape::micro_time> {};
template <> struct Describe<Duration> : DescribeScalar<Shape::duration> {};
template <> struct Describe<RawJson> : DescribeScalar<Shape::raw_json> {};
template <> struct Describe<boost::json::value> : DescribeScalar<Shape::json> {};
// clang-format on

template <class Container, class Element, Shape shape>
struct DescribeContainer {
  static std::size_t size(const void* erased) {
    const auto& container = *static_cast<const Container*>(erased);
    if constexpr (shape == Shape::optional) {
      return container ? 1 : 0;
    } else {
      return container.size();
    }
  }

  static void for_each(const void* erased, ContainerAccess::Visit visit, void* context) {
    const auto& container = *static_cast<const Container*>(erased);
    if constexpr (shape == Shape::optional) {
      if (container) visit(context, {}, &*container);
    } else if constexpr (shape == Shape::list) {
      for (const Element& element : container) visit(context, {}, &element);
    } else {
      for (const auto& [key, element] : container) visit(context, key, &element);
    }
  }

  static void* insert(void* erased, [[maybe_unused]] std::string_view key) {
    auto& container = *static_cast<Container*>(erased);
    if constexpr (shape == Shape::optional) {
      return container ? &*container : &container.emplace();
    } else if constexpr (shape == Shape::list) {
      return &container.emplace_back();
    } else {
      // Keys usually arrive sorted.
      return &container.try_emplace(container.end(), std::string(key))->second;
    }
  }

  static void clear(void* erased) {
    if constexpr (shape == Shape::optional) {
      static_cast<Container*>(erased)->reset();
    } else {
      static_cast<Container*>(erased)->clear();
    }
  }

  // A function, since the element's type may still be incomplete where the table is built.
  static std::size_t element_bytes() {
    return std::same_as<Container, std::optional<Element>> ? 0 : sizeof(Element);
  }

  static constexpr ContainerAccess access{&size, &for_each, &insert, &clear, &element_bytes};
  static constexpr TypeTable table() {
    return {.shape = shape, .element = &TableHolder<Element>::kubeloop_table, .container = &access};
  }
};

template <class T>
struct Describe<std::optional<T>> : DescribeContainer<std::optional<T>, T, Shape::optional> {};
template <class T>
struct Describe<Box<T>> : DescribeContainer<Box<T>, T, Shape::optional> {};
template <class T>
struct Describe<std::vector<T>> : DescribeContainer<std::vector<T>, T, Shape::list> {
  static_assert(!std::same_as<T, bool>,
                "std::vector<bool> has no elements to point at. Use "
                "std::vector<std::optional<bool>>.");
};
template <class T>
struct Describe<std::map<std::string, T>>
    : DescribeContainer<std::map<std::string, T>, T, Shape::map> {};

}  // namespace kubeloop::detail
