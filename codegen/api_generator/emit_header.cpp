#include <set>

#include "emit.hpp"
#include "identifier.hpp"

namespace kubeloop::codegen {
namespace {

bool is_meta(const TypeName& type) { return type.directory == "meta"; }

std::string base_type(const ModelField& field, const std::string& package) {
  static const std::map<std::string, std::string> scalars{
      {"bool", "bool"},          {"int32", "std::int32_t"},
      {"int64", "std::int64_t"}, {"double", "double"},
      {"string", "std::string"}, {"bytes", "std::string"},
      {"quantity", "Quantity"},  {"int-or-string", "IntOrString"},
      {"time", "Time"},          {"micro-time", "MicroTime"},
      {"json", "RawJson"},       {"duration", "std::chrono::nanoseconds"}};
  if (!field.is_struct()) return scalars.at(field.base);
  const TypeName type(field.base);
  return type.package() == package ? type.name : "::" + namespace_of(type) + "::" + type.name;
}

void emit_enums(std::ostream& out, const Model& model, const std::string& package) {
  for (const auto& [name, values] : model.enums) {
    if (TypeName(name).package() != package) continue;
    out << "/// Known values. A server may send others.\nstruct " << TypeName(name).name << " {\n";
    for (const std::string& value : values) {
      out << "  static constexpr const char* " << identifier(value) << " = \"" << value << "\";\n";
    }
    out << "};\n\n";
  }
}

std::string remark_on(const ModelField& field) {
  std::string remark = field.base == "bytes" ? " Raw bytes, not base64." : "";
  if (field.since() != 0) remark += " Came with the types of " + field.attributes.at("since") + '.';
  return remark.empty() ? "" : "  //" + remark;
}

void emit_struct(std::ostream& out, const Model& model, const std::string& name) {
  const TypeName type(name);
  out << "struct " << type.name << " {\n";
  for (const ModelField& field : model.members(name)) {
    out << "  " << cpp_type(field, type.package()) << ' ' << identifier(field.name) << "{};"
        << remark_on(field) << '\n';
  }
  out << "  UnknownFields unknown_fields{};\n\n"
      << "  bool operator==(const " << type.name << "&) const = default;\n"
      << "  static const detail::TypeTable kubeloop_table;\n";
  if (model.types.at(name).attributes.contains("plural")) {
    out << "  static constexpr bool kubeloop_resource = true;\n";
  }
  out << "};\n\n";
}

}  // namespace

std::string header_path(const TypeName& type) {
  if (is_meta(type)) return "kubeloop/object/meta.hpp";
  return "kubeloop/api/" + type.directory + '/' + type.version + ".hpp";
}

std::string namespace_of(const TypeName& type) {
  return is_meta(type) ? "kubeloop" : "kubeloop::api::" + type.directory + "::" + type.version;
}

std::string cpp_type(const ModelField& field, const std::string& package) {
  std::string opening;
  for (const char container : field.containers) {
    if (container == '[') opening += "std::vector<";
    if (container == '{') opening += "std::map<std::string, ";
    if (container == '?') opening += field.is_struct() ? "Box<" : "std::optional<";
  }
  return opening + base_type(field, package) + std::string(field.containers.size(), '>');
}

void emit_header(std::ostream& out, const Model& model, const std::string& package) {
  const std::vector<std::string> structs = model.structs(package);
  std::set<std::string> includes{"kubeloop/object/detail/generated.hpp"};
  for (const std::string& name : structs) {
    for (const ModelField& field : model.members(name)) {
      if (field.is_struct() && TypeName(field.base).package() != package) {
        includes.insert(header_path(TypeName(field.base)));
      }
    }
  }
  out << "#pragma once\n\n";
  for (const std::string& path : includes) out << "#include <" << path << ">\n";
  const std::string space = namespace_of(TypeName(package));
  out << "\nnamespace " << space << " {\n\n";
  emit_enums(out, model, package);
  for (const std::string& name : structs) {
    if (model.types.at(name).attributes.contains("union")) {
      out << "struct " << TypeName(name).name << ";\n\n";
    }
  }
  for (const std::string& name : structs) emit_struct(out, model, name);
  emit_group_client(out, model, package);
  out << "}  // namespace " << space << '\n';
}

}  // namespace kubeloop::codegen
