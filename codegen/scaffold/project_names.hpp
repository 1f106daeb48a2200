#pragma once

#include <string>

namespace kubeloop::scaffold {

/// The API that a new project serves.
struct ApiNames {
  std::string group{};
  std::string version = "v1alpha1";
  std::string kind{};
  /// Empty means the kind's English plural.
  std::string plural{};
};

/// Each is safe to write, as it is, in C++, YAML, a build file and a shell command.
struct ProjectNames {
  ApiNames api{};
  std::string program{};
  std::string cpp_namespace{};
  std::string cpp_type{};
};

/// Throws InvalidArgument for a name that a server or a compiler would refuse.
ProjectNames project_names(ApiNames api);

}  // namespace kubeloop::scaffold
