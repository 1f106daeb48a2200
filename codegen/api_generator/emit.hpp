// Writes C++ for the model. A package is a name such as "apps.v1".
#pragma once

#include <ostream>

#include "model.hpp"

namespace kubeloop::codegen {

/// The structs.
void emit_header(std::ostream& out, const Model& model, const std::string& package);
/// Their field tables.
void emit_tables(std::ostream& out, const Model& model, const std::string& package);
/// The list of all kinds.
void emit_registry(std::ostream& out, const Model& model);
/// The class that `client.apps_v1()` gives, inside the package's namespace. Nothing if the package
/// has no resource.
void emit_group_client(std::ostream& out, const Model& model, const std::string& package);
/// The base of Client that has `apps_v1()` and its like.
void emit_clientset(std::ostream& out, const Model& model);

/// "kubeloop/api/apps/v1.hpp".
std::string header_path(const TypeName& type);
/// "kubeloop::api::apps::v1".
std::string namespace_of(const TypeName& type);
/// A field's C++ type, as it is written inside `package`.
std::string cpp_type(const ModelField& field, const std::string& package);

}  // namespace kubeloop::codegen
