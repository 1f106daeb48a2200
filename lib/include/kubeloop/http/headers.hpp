#pragma once

#include <kubeloop/base/compiler.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop {

/// HTTP header fields, in order. Names compare without regard to case.
///
/// A name that is no HTTP token, or a value with a line end or other control character, throws
/// InvalidArgument. So no text can add a header of its own.
class Headers {
 public:
  /// One header line: its `name` and its `value`.
  struct Field {
    std::string name;
    std::string value;
  };

  /// Adds a field at the end, also if there is one of that name.
  void add(std::string_view name, std::string_view value);
  /// Replaces all fields of that name.
  void set(std::string_view name, std::string_view value);
  /// Removes all fields of that name, if there are any.
  void erase(std::string_view name);

  /// The first value of that name.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
  /// Every value of that name, in order. The views are valid until the headers change.
  [[nodiscard]] std::vector<std::string_view> get_all(std::string_view name) const;

  /// `begin` and `end` span the Fields in order.
  [[nodiscard]] auto begin() const { return fields_.begin(); }
  [[nodiscard]] auto end() const { return fields_.end(); }

 private:
  std::vector<Field> fields_;
};

}  // namespace kubeloop
