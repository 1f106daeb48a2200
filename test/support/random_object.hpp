#pragma once

#include <array>
#include <cstdint>
#include <kubeloop/object/codec.hpp>
#include <limits>
#include <memory>
#include <random>
#include <string>

#include "object/table_walk.hpp"

namespace kubeloop::test {

/// Seeded objects of built-in kinds, filled through their field tables.
class RandomObjects {
 public:
  explicit RandomObjects(std::uint32_t seed) : random_(seed) {}

  /// Each field is set with a chance of `percent`, which falls with depth so that schemas end.
  std::shared_ptr<void> make(const detail::TypeTable& kind, std::size_t percent) {
    auto object = kind.make();
    fill(kind, object.get(), percent, false);
    return object;
  }

 private:
  using Shape = detail::Shape;

  template <class T, class... Choices>
  T one_of(Choices... choices) {
    return std::array<T, sizeof...(choices)>{T(choices)...}.at(random_() % sizeof...(choices));
  }

  template <class Integer>
  Integer integer() {
    using Limits = std::numeric_limits<Integer>;
    return one_of<Integer>(0, 1, -1, 128, Limits::min(), Limits::max());
  }

  std::string text() {
    return one_of<std::string>("", "a", "web-1", "yes", "0755", "x: \"y\"\\\n", "gr\u00f6\u00dfe",
                               std::string("\0\x7f", 2), std::string(130, 'z'));
  }

  std::int64_t seconds() { return one_of<std::int64_t>(0, -1, 1'700'000'000, 253'402'300'799); }

  void fill(const detail::TypeTable& table, void* value, std::size_t percent, bool bytes) {
    if (table.shape == Shape::message) {
      for (const detail::Field& field : table.fields) {
        if (random_() % 100 >= percent) continue;
        fill(*field.type, field.in(value), percent * 4 / 5, field.base64);
      }
    } else if (table.shape == Shape::one_of) {
      fill_one_of(table, value, percent);
    } else if (table.container != nullptr) {
      const std::size_t count = table.shape == Shape::optional ? 1 : 1 + random_() % 2;
      for (std::size_t index = 0; index < count; ++index) {
        void* element = table.container->insert(value, text() + std::string(index, '_'));
        fill(*table.element, element, percent, bytes);
      }
    } else {
      fill_scalar(table.shape, value, bytes);
    }
  }

  /// Either the schema or its alternative. A schema for additional properties allows them.
  void fill_one_of(const detail::TypeTable& table, void* value, std::size_t percent) {
    const bool schema = random_() % 2 == 0;
    for (const detail::Field& field : table.fields) {
      if ((field.type->shape == Shape::optional) == schema) {
        fill(*field.type, field.in(value), percent / 2, false);
      } else if (field.type->shape == Shape::boolean) {
        detail::as<bool>(field.in(value)) = true;
      }
    }
  }

  void fill_scalar(Shape shape, void* value, bool bytes) {
    const auto set = [value]<class T>(T chosen) { detail::as<T>(value) = std::move(chosen); };
    switch (shape) {
      case Shape::boolean:
        return set(random_() % 2 == 0);
      case Shape::int32:
        return set(integer<std::int32_t>());
      case Shape::int64:
        return set(integer<std::int64_t>());
      case Shape::real:
        return set(one_of<double>(0.0, 2.0, -0.1, 1e300, 5e-324));
      case Shape::string:
        return set(bytes ? text() + '\xff' : text());
      case Shape::quantity:
        return set(one_of<Quantity>("0", "100m", "1.5Gi", "-129e6", "1n"));
      case Shape::int_or_string:
        return set(one_of<IntOrString>(integer<std::int32_t>(), "", "25%", "80"));
      case Shape::time:
        return set(Time::from_unix(seconds()));
      case Shape::micro_time: {
        const auto nanos = one_of<std::int32_t>(0, 1000, 999'999'000);
        return set(MicroTime::from_unix(seconds(), nanos));
      }
      case Shape::duration:
        return set(Duration(integer<std::int64_t>()));
      default:
        return set(RawJson::from_text(one_of<std::string>("{}", R"({"f:a":{".":[1,null]}})", "0")));
    }
  }

  std::mt19937 random_;
};

}  // namespace kubeloop::test
