// Finds the kinds in CRDs and OpenAPI documents.
#pragma once

#include <kubeloop/object/api_resource.hpp>

#include "schema.hpp"

namespace kubeloop::codegen {

/// One version of one kind. It points into its document.
struct KindSource {
  ApiResource resource{};
  Schema schema;
  /// Separated by commas.
  std::string subresources{};
  /// Its CRD as JSON, if it came from one.
  std::string crd{};
  /// What to tell the reader of the header about this version.
  std::string remark{};
  /// In an OpenAPI document, how the names of its own schemas begin.
  std::string schema_prefix{};
};

/// The kinds of a CRD, an OpenAPI v3 document or a list of those. Other objects, as in a project's
/// installation manifest, have none. Throws InputFault.
std::vector<KindSource> kinds_in(const Json& document);

}  // namespace kubeloop::codegen
