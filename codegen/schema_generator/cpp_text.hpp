// Turns a schema's text into C++ names, comments and literals. No text can become code.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace kubeloop::codegen {

/// In snake_case, for a member, a constant or a namespace.
std::string value_name(std::string_view wire_name);
/// In CamelCase, to be joined into a type's name.
std::string name_part(std::string_view wire_name);
std::string type_name(std::string_view wire_name);

/// The names of one scope.
class NameScope {
 public:
  /// `name`, or if that is taken the first free one of `name_2`, `name_3` and so on.
  std::string claim(const std::string& name);

 private:
  std::set<std::string> taken_;
};

/// Whole lines of `///`, wrapped; nothing for empty text.
std::string comment(std::string_view text, std::string_view indent);

/// In quotes, and in ASCII.
std::string literal(std::string_view text);

}  // namespace kubeloop::codegen
