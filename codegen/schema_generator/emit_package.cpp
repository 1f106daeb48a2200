#include <fmt/core.h>

#include "cpp_text.hpp"
#include "package.hpp"

namespace kubeloop::codegen {
namespace {

std::string file_opening(const Package& package) {
  return fmt::format("{} for {}. Do not edit.\n// clang-format off\n// NOLINTBEGIN\n",
                     generated_mark, package.api_version);
}

std::string file_ending(const Package& package) {
  return fmt::format("}}  // namespace {}\n// NOLINTEND\n", package.cpp_namespace);
}

std::string constants_text(const ConstantsPlan& constants) {
  std::string out =
      fmt::format("/// Known values. A server may send others.\nstruct {} {{\n", constants.name);
  NameScope names;
  for (const std::string_view value : constants.values) {
    out += fmt::format("  static constexpr const char* {} = {};\n", names.claim(value_name(value)),
                       literal(value));
  }
  return out + "};\n\n";
}

std::string struct_text(const StructPlan& plan) {
  std::string out = comment(plan.description, "");
  if (plan.kind != nullptr) out += comment(plan.kind->remark, "");
  out += fmt::format("struct {} {{\n", plan.name);
  for (const MemberPlan& member : plan.members) {
    out += fmt::format("{}  {} {}{{}};\n", comment(member.description, "  "), member.type,
                       member.name);
  }
  if (plan.open) {
    out +=
        "  /// The fields that the schema allows without naming them.\n"
        "  kubeloop::JsonObject other_fields{};\n";
  }
  return out + fmt::format("  KUBELOOP_GENERATED_{}({})\n}};\n\n",
                           plan.kind != nullptr ? "RESOURCE" : "STRUCT", plan.name);
}

std::string crd_text(const StructPlan& plan) {
  constexpr std::size_t line_bytes = 80;
  constexpr std::size_t piece_bytes = 100 * line_bytes;
  const std::string_view crd = plan.kind->crd;
  std::string out = fmt::format("constexpr std::string_view crd_of_{}[] = {{\n", plan.name);
  for (std::size_t at = 0; at < crd.size(); at += piece_bytes) {
    const std::string_view piece = crd.substr(at, piece_bytes);
    out += "  {";
    for (std::size_t line = 0; line < piece.size(); line += line_bytes) {
      out += (line == 0 ? "" : "\n   ") + literal(piece.substr(line, line_bytes));
    }
    // With the length given, a compiler need not count.
    out += fmt::format(", {}}},\n", piece.size());
  }
  return out + "};\n\n";
}

std::string kind_text(const StructPlan& plan) {
  const KindSource& kind = *plan.kind;
  const ApiResource& resource = kind.resource;
  std::string out =
      fmt::format("  kubeloop::GeneratedKind({}, {}, {}, {})", literal(resource.group),
                  literal(resource.version), literal(resource.kind), literal(resource.plural));
  if (resource.scope == Scope::cluster) out += "\n    .cluster_scoped()";
  if (!kind.subresources.empty()) out += "\n    .subresources(" + literal(kind.subresources) + ')';
  if (!kind.crd.empty()) out += "\n    .crd(crd_of_" + plan.name + ')';
  return out + ",\n";
}

std::string definition_text(const StructPlan& plan) {
  std::string out;
  if (plan.kind == nullptr) {
    out = fmt::format("KUBELOOP_DEFINE_STRUCT({},\n", plan.name);
  } else {
    out = fmt::format("{}KUBELOOP_DEFINE_RESOURCE({},\n{}",
                      plan.kind->crd.empty() ? "" : crd_text(plan), plan.name, kind_text(plan));
  }
  for (const MemberPlan& member : plan.members) {
    out += fmt::format("  KUBELOOP_MEMBER({}, {}){},\n", member.name, literal(member.wire_name),
                       member.options);
  }
  return out + ")\n\n";
}

}  // namespace

std::string emit_package_header(const Package& package) {
  std::string out = file_opening(package) + "#pragma once\n\n";
  for (const std::string& path : package.includes) out += fmt::format("#include <{}>\n", path);
  out += fmt::format("\nnamespace {} {{\n\n", package.cpp_namespace);
  for (const ConstantsPlan& constants : package.constants) out += constants_text(constants);
  for (const std::string& name : package.declared_first) out += fmt::format("struct {};\n\n", name);
  for (const StructPlan& plan : package.structs) out += struct_text(plan);
  return out + file_ending(package);
}

std::string emit_package_source(const Package& package) {
  std::string out = fmt::format("{}#include \"{}.hpp\"\n\nnamespace {} {{\n\n",
                                file_opening(package), package.file_name, package.cpp_namespace);
  for (const StructPlan& plan : package.structs) out += definition_text(plan);
  return out + file_ending(package);
}

}  // namespace kubeloop::codegen
