#include "project_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <kubeloop/base/error.hpp>

#include "../api_generator/identifier.hpp"
#include "../schema_generator/cpp_text.hpp"
#include "base/quote.hpp"
#include "object/names.hpp"

namespace kubeloop::scaffold {
namespace {

/// So that the operator's namespace, KIND-operator-system, is a DNS label.
constexpr std::size_t longest_kind = 47;

/// What the project's reconciler already means by these names.
constexpr std::array<std::string_view, 5> taken_types{"AnyReconciler", "ConfigMap", "Context",
                                                      "Reconciler", "Setup"};

[[noreturn]] void refuse_name(std::string_view what, std::string_view name, std::string_view rule) {
  throw InvalidArgument(fmt::format("the {} {} {}", what, detail::quote(name), rule));
}

void check_group(const std::string& group) {
  if (const auto problem = detail::dns_subdomain_problem(group)) {
    refuse_name("group", group, *problem);
  }
  if (group.find('.') == std::string::npos) {
    refuse_name("group", group, "must be a domain with a dot, such as " + group + ".example.com");
  }
  const std::string dotted = '.' + group;
  if (dotted.ends_with(".k8s.io") || dotted.ends_with(".kubernetes.io")) {
    refuse_name("group", group, "belongs to Kubernetes. Use a domain of your own");
  }
}

void check_kind(const std::string& kind) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  if (kind.empty() || kind.front() < 'A' || kind.front() > 'Z' ||
      !std::ranges::all_of(kind, fits)) {
    refuse_name("kind", kind,
                "must be a capital followed by letters and digits, such as BackupPlan. It also "
                "names a C++ struct");
  }
  if (kind.size() > longest_kind) {
    refuse_name("kind", kind, fmt::format("must be at most {} characters", longest_kind));
  }
}

std::string in_lower_case(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

std::string english_plural(const std::string& kind) {
  const std::string word = in_lower_case(kind);
  const auto ends_in = [&word](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&word](auto ending) { return word.ends_with(ending); });
  };
  if (ends_in({"ss", "us", "x", "z", "ch", "sh"})) return word + "es";
  if (ends_in({"s"})) {
    refuse_name("kind", kind,
                "has no plural that can be guessed. Use the singular, or give --plural");
  }
  if (ends_in({"y"}) && !ends_in({"ay", "ey", "oy", "uy"})) {
    return word.substr(0, word.size() - 1) + "ies";
  }
  return word + 's';
}

std::string struct_name(const std::string& kind) {
  // A name in capitals, such as FILE or EOF, may be a macro or a type of libc.
  const bool capitals =
      std::ranges::none_of(kind, [](unsigned char letter) { return std::islower(letter) != 0; });
  std::string type = capitals ? codegen::name_part(in_lower_case(kind)) : kind;
  if (std::ranges::count(taken_types, type) > 0) {
    refuse_name("kind", kind,
                fmt::format("collides with kubeloop's {}. Start with another kind, then add "
                            ".kind(\"{}\") to its KUBELOOP_RESOURCE",
                            type, kind));
  }
  return type;
}

}  // namespace

ProjectNames project_names(ApiNames api) {
  check_group(api.group);
  check_kind(api.kind);
  const std::string type = struct_name(api.kind);
  if (api.plural.empty()) api.plural = english_plural(api.kind);
  if (const auto problem = detail::dns_1035_label_problem(api.plural)) {
    refuse_name("plural", api.plural, *problem);
  }
  if (const auto problem = detail::dns_1035_label_problem(api.version)) {
    refuse_name("version", api.version, *problem);
  }
  const std::string crd_name = api.plural + '.' + api.group;
  if (const auto problem = detail::dns_subdomain_problem(crd_name)) {
    refuse_name("CRD's name", crd_name, *problem);
  }
  return {.api = api,
          .program = in_lower_case(api.kind) + "-operator",
          .cpp_namespace = codegen::identifier(type + "Operator"),
          .cpp_type = type};
}

}  // namespace kubeloop::scaffold
