// The Kubernetes API model, as codegen/model/kubernetes.model holds it.
#pragma once

#include <istream>
#include <map>
#include <string>
#include <vector>

namespace kubeloop::codegen {

/// Words such as `required` and `keys=name`. A bare word has an empty value.
using Attributes = std::map<std::string, std::string>;

/// "apps.v1.Deployment", taken apart.
struct TypeName {
  explicit TypeName(const std::string& full);

  /// "apps.v1".
  [[nodiscard]] std::string package() const { return directory + '.' + version; }

  std::string directory;
  std::string version;
  std::string name;
};

struct ModelField {
  int number = 0;
  std::string name;
  /// The containers around the base type, outermost first: '?' optional, '[' list, '{' map.
  std::string containers;
  std::string base;
  Attributes attributes;

  /// 36 if the import of 1.36 added it to its type, and 0 if the type has always had it.
  [[nodiscard]] int since() const;
  [[nodiscard]] bool is_inlined() const { return name == "-"; }
  [[nodiscard]] bool is_struct() const { return base.find('.') != std::string::npos; }
};

struct ModelType {
  Attributes attributes;
  std::vector<ModelField> fields;
};

struct Model {
  std::string release;
  std::map<std::string, ModelType> types;
  std::map<std::string, std::vector<std::string>> enums;

  /// The fields as JSON and C++ see them: those of inlined types stand in their place, and
  /// those that a later import added come last.
  [[nodiscard]] std::vector<ModelField> members(const std::string& type) const;
  /// A package's types, each after those that it holds. Types that are only inlined are left out.
  [[nodiscard]] std::vector<std::string> structs(const std::string& package) const;
};

/// Throws std::runtime_error, with the line.
Model read_model(std::istream& input);

}  // namespace kubeloop::codegen
