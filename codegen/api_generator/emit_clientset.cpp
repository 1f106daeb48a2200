// The views behind `client.apps_v1().deployments("web")`. Both halves are templates over the
// client, so that the API's headers and the client's need not include each other.
#include <set>

#include "emit.hpp"
#include "identifier.hpp"

namespace kubeloop::codegen {
namespace {

std::set<std::string> packages_with_resources(const Model& model) {
  std::set<std::string> packages;
  for (const auto& [name, type] : model.types) {
    if (type.attributes.contains("plural")) packages.insert(TypeName(name).package());
  }
  return packages;
}

/// A plural has no word breaks, so it takes its kind's: "network_policies".
std::string plural_identifier(const std::string& kind, std::string plural) {
  const std::string singular = identifier(kind);
  // A final underscore only steers clear of a keyword.
  for (std::size_t at = 0; at + 1 < singular.size() && at < plural.size(); ++at) {
    if (singular[at] == '_') plural.insert(at, 1, '_');
  }
  return plural;
}

void emit_resource_accessor(std::ostream& out, const std::string& kind, const ModelType& type) {
  const bool namespaced = !type.attributes.contains("cluster");
  out << "  [[nodiscard]] auto " << plural_identifier(kind, type.attributes.at("plural"))
      << (namespaced ? "(std::string namespace_name = {})" : "()") << " const {\n"
      << "    return client_.template resource<" << kind << ">("
      << (namespaced ? "std::move(namespace_name)" : "") << ");\n  }\n";
}

void emit_group_accessor(std::ostream& out, const TypeName& package) {
  const std::string name = package.directory + '_' + package.version;
  out << "  [[nodiscard]] auto " << name << "() const {\n"
      << "    using View = ::" << namespace_of(package) << "::GroupClient<AnyClient>;\n"
      << "    static_assert(requires { sizeof(View); },\n"
      << "                  \"client." << name << "() needs #include <" << header_path(package)
      << ">\");\n"
      << "    return View(static_cast<const AnyClient&>(*this));\n  }\n";
}

}  // namespace

void emit_group_client(std::ostream& out, const Model& model, const std::string& package) {
  if (!packages_with_resources(model).contains(package)) return;
  out << "/// A typed client for each resource here. Without a namespace, it spans all.\n"
      << "template <class AnyClient>\nclass GroupClient {\n public:\n"
      << "  explicit GroupClient(AnyClient client) : client_(std::move(client)) {}\n\n";
  for (const auto& [name, type] : model.types) {
    if (TypeName(name).package() == package && type.attributes.contains("plural")) {
      emit_resource_accessor(out, TypeName(name).name, type);
    }
  }
  out << "\n private:\n  AnyClient client_;\n};\n\n";
}

void emit_clientset(std::ostream& out, const Model& model) {
  const std::set<std::string> packages = packages_with_resources(model);
  out << "#pragma once\n\n";
  for (const std::string& package : packages) {
    out << "namespace " << namespace_of(TypeName(package))
        << " { template <class AnyClient> class GroupClient; }\n";
  }
  out << "\nnamespace kubeloop::detail {\n\n"
      << "template <class AnyClient>\nclass Clientset {\n public:\n";
  for (const std::string& package : packages) emit_group_accessor(out, TypeName(package));
  out << "};\n\n}  // namespace kubeloop::detail\n";
}

}  // namespace kubeloop::codegen
