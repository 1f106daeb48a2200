#include <algorithm>
#include <iomanip>
#include <set>

#include "emit.hpp"
#include "identifier.hpp"

namespace kubeloop::codegen {
namespace {

void emit_text(std::ostream& out, const Attributes& attributes, const std::string& attribute,
               std::string_view member) {
  if (const auto found = attributes.find(attribute); found != attributes.end()) {
    out << ", ." << member << " = " << std::quoted(found->second);
  }
}

std::string merge_of(const Attributes& attributes) {
  for (const char* attribute : {"list", "map"}) {
    if (const auto found = attributes.find(attribute); found != attributes.end()) {
      return found->second == "map" ? "by_keys" : found->second;
    }
  }
  return "";
}

void emit_field(std::ostream& out, const ModelField& field, const TypeName& owner) {
  out << "    {.name = " << std::quoted(field.name) << ", .type = detail::table_of<"
      << cpp_type(field, owner.package()) << ">(), .offset = offsetof(" << owner.name << ", "
      << identifier(field.name) << "), .number = " << field.number;
  if (field.attributes.contains("required")) {
    out << ", .presence = detail::Presence::required, .mandatory = true";
  }
  if (field.base == "bytes") out << ", .base64 = true";
  if (field.attributes.contains("wrapped")) out << ", .wrapped = true";
  if (field.attributes.contains("sparse")) out << ", .sparse = true";
  if (field.since() != 0) out << ", .since = " << field.since();
  if (const std::string merge = merge_of(field.attributes); !merge.empty()) {
    out << ", .merge = detail::Merge::" << merge;
  }
  emit_text(out, field.attributes, "keys", "merge_keys");
  emit_text(out, field.attributes, "patch", "patch_strategy");
  emit_text(out, field.attributes, "patch-key", "patch_key");
  emit_text(out, field.attributes, "default", "default_json");
  out << "},\n";
}

/// An array of fields called `symbol`. An inlined type gets a table of its own, over the members
/// that it has in `owner`.
void emit_fields(std::ostream& out, const Model& model, const std::vector<ModelField>& fields,
                 const TypeName& owner, const std::string& symbol) {
  const auto inlined = [&](const ModelField& field) {
    return symbol + '_' + std::to_string(field.number);
  };
  for (const ModelField& field : fields) {
    if (!field.is_inlined()) continue;
    emit_fields(out, model, model.types.at(field.base).fields, owner, inlined(field));
    out << "constexpr detail::TypeTable " << inlined(field)
        << "_table{.shape = detail::Shape::message, .built_in = true, .unknown_offset = offsetof("
        << owner.name << ", unknown_fields), .name = " << std::quoted(field.base)
        << ", .wire = " << inlined(field) << "};\n";
  }
  out << "constexpr std::array<detail::Field, " << fields.size() << "> " << symbol << "{{\n";
  for (const ModelField& field : fields) {
    if (field.is_inlined()) {
      out << "    {.type = &" << inlined(field) << "_table, .number = " << field.number << "},\n";
    } else {
      emit_field(out, field, owner);
    }
  }
  out << "}};\n";
}

void emit_kind(std::ostream& out, const ModelType& type, const TypeName& name) {
  out << "constexpr detail::KindTable " << name.name
      << "_kind{.group = " << std::quoted(type.attributes.at("group"))
      << ", .version = " << std::quoted(name.version) << ", .kind = " << std::quoted(name.name);
  emit_text(out, type.attributes, "plural", "plural");
  if (type.attributes.contains("cluster")) out << ", .scope = Scope::cluster";
  emit_text(out, type.attributes, "verbs", "verbs");
  emit_text(out, type.attributes, "short", "short_names");
  emit_text(out, type.attributes, "categories", "categories");
  emit_text(out, type.attributes, "subresources", "subresources");
  if (type.fields.front().base == "meta.v1.ObjectMeta") {
    out << ", .metadata_offset = offsetof(" << name.name << ", metadata)";
  }
  out << "};\n";
}

void emit_table(std::ostream& out, const Model& model, const std::string& full_name) {
  const ModelType& type = model.types.at(full_name);
  const TypeName name(full_name);
  const bool wire_differs = std::ranges::any_of(type.fields, &ModelField::is_inlined) ||
                            !std::ranges::is_sorted(type.fields, {}, &ModelField::since);
  const bool is_kind = type.attributes.contains("group");
  emit_fields(out, model, model.members(full_name), name, name.name + "_fields");
  if (wire_differs) emit_fields(out, model, type.fields, name, name.name + "_wire");
  if (is_kind) emit_kind(out, type, name);

  out << "constinit const detail::TypeTable " << name.name
      << "::kubeloop_table{.shape = detail::Shape::"
      << (type.attributes.contains("union") ? "one_of" : "message") << ", .built_in = true"
      << (type.attributes.contains("atomic") ? ", .atomic = true" : "")
      << ", .unknown_offset = offsetof(" << name.name
      << ", unknown_fields), .name = " << std::quoted(full_name) << ", .fields = " << name.name
      << "_fields, .wire = " << name.name << (wire_differs ? "_wire" : "_fields");
  if (is_kind) {
    out << ", .kind = &" << name.name << "_kind, .make = &detail::make_default<" << name.name
        << '>';
  }
  out << "};\n\n";
}

}  // namespace

void emit_tables(std::ostream& out, const Model& model, const std::string& package) {
  const std::string space = namespace_of(TypeName(package));
  out << "#include <" << header_path(TypeName(package)) << ">\n"
      << "#include <kubeloop/object/detail/table_of.hpp>\n\n"
      << "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Winvalid-offsetof\"\n\n"
      << "namespace " << space << " {\n\n";
  for (const std::string& name : model.structs(package)) emit_table(out, model, name);
  out << "}  // namespace " << space << "\n\n#pragma GCC diagnostic pop\n";
}

void emit_registry(std::ostream& out, const Model& model) {
  std::set<std::string> includes;
  std::string tables;
  for (const auto& [full_name, type] : model.types) {
    if (!type.attributes.contains("group")) continue;
    const TypeName name(full_name);
    includes.insert(header_path(name));
    tables += "      &::" + namespace_of(name) + "::" + name.name + "::kubeloop_table,\n";
  }
  out << "#include <array>\n";
  for (const std::string& path : includes) out << "#include <" << path << ">\n";
  out << "\n#include \"api/built_in_kinds.hpp\"\n\nnamespace kubeloop::detail {\n\n"
      << "std::string_view built_in_release() { return " << std::quoted(model.release) << "; }\n\n"
      << "std::span<const TypeTable* const> built_in_kinds() {\n"
      << "  static constexpr std::array kinds{\n"
      << tables << "  };\n  return kinds;\n}\n\n}  // namespace kubeloop::detail\n";
}

}  // namespace kubeloop::codegen
