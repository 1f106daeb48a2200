#pragma once

#include <kubeloop/object/yaml.hpp>
#include <optional>

namespace kubeloop::codegen {

/// The documents of one input.
class SchemaFile {
 public:
  /// `name` is for messages. Throws Error unless `text` is YAML or JSON.
  SchemaFile(std::string name, std::string text);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<YamlDocument>& documents() const { return documents_; }
  /// As in "crd.yaml:12: spec.scope". Empty if the node is not in this file.
  [[nodiscard]] std::optional<std::string> place_of(const Json* node) const;

 private:
  std::string name_;
  std::string text_;
  std::vector<YamlDocument> documents_;
};

}  // namespace kubeloop::codegen
