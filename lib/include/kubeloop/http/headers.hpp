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
  struct Field {
    std::string name;
    std::string value;
  };

  void add(std::string_view name, std::string_view value);
  /// Replaces all fields of that name.
  void set(std::string_view name, std::string_view value);
  void erase(std::string_view name);

  /// The first value of that name.
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
  [[nodiscard]] std::vector<std::string_view> get_all(std::string_view name) const;

  [[nodiscard]] auto begin() const { return fields_.begin(); }
  [[nodiscard]] auto end() const { return fields_.end(); }

 private:
  std::vector<Field> fields_;
};

}  // namespace kubeloop
