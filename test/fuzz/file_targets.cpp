// Files that people write: kubeconfigs, and the generator's input.
#include <algorithm>
#include <array>
#include <kubeloop/config/kubeconfig.hpp>

#include "config/kubeconfig_edit.hpp"
#include "config/merged_kubeconfig.hpp"
#include "fuzz/target.hpp"
#include "http/endpoint.hpp"
#include "schema_generator/generation.hpp"

namespace kubeloop::fuzz {
namespace {

/// Parsing only notes the paths and commands in a kubeconfig. Nothing here connects, which is what
/// would open and run them.
ClusterConfig kubeconfig_in(std::string_view text, bool trusted) {
  return parse_kubeconfig(text, {.allow_exec_plugins = trusted,
                                 .allow_auth_providers = trusted,
                                 .allow_file_references = trusted,
                                 .log = Logger(nullptr)});
}

bool reaches_outside(const ClusterConfig& config) {
  const Credentials& login = config.credentials;
  return login.exec || login.auth_provider || !login.token_file.empty() ||
         !login.client_certificate.file.empty() || !login.client_key.file.empty() ||
         !config.tls.certificate_authority.file.empty();
}

void check_renewal(std::string_view text, const AuthProviderConfig& provider) {
  const std::string token = "new: 'token'";
  const auto edited = attempt<Error>([&] {
    return detail::with_provider_settings(std::string(text), provider.user, {{"id-token", token}});
  });
  if (!edited) return;
  AuthProviderSettings wanted = provider.settings;
  wanted["id-token"] = token;
  require(kubeconfig_in(*edited, true).credentials.auth_provider.value().settings == wanted,
          "saving a token changes that token alone");
}

void fuzz_kubeconfig(std::string_view input) {
  const auto config = attempt<ConfigError>([&] { return kubeconfig_in(input, true); });
  if (!config) return;
  if (reaches_outside(*config)) {
    try {
      kubeconfig_in(input, false);
      require(false, "text that is not trusted names no file, program or provider");
    } catch (const ConfigError& error) {
      require(std::string_view(error.what()).find("allow_") != std::string_view::npos,
              "the refusal names the option");
    }
  }
  const ClusterConfig again =
      kubeconfig_in(write_json(detail::parse_kubeconfig_document(input)), true);
  require(again.server == config->server && again.credentials.token == config->credentials.token,
          "saved as JSON, it says the same");
  if (const auto url =
          attempt<InvalidArgument>([&] { return detail::parse_server_url(config->server); })) {
    require((url->authority + url->path_prefix).find_first_of(" \r\n?#") == std::string::npos,
            "a server's URL cannot change a request");
    require(url->tls || config->credentials.token.empty(), "a token is sent only over TLS");
  }
  if (!config->proxy_url.empty()) {
    attempt<InvalidArgument>([&] { return detail::parse_proxy_url(config->proxy_url); });
  }
  if (config->credentials.auth_provider) check_renewal(input, *config->credentials.auth_provider);
}

Texts kubeconfig_seeds() {
  const std::string head = R"(apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: k, user: u, namespace: web}}]
clusters:
- name: k
  cluster:
    server: https://[fd00::1]:6443/c1/
    proxy-url: socks5://a:b@proxy:1080
    certificate-authority-data: Y2E=
    extensions: [{name: client.authentication.k8s.io/exec, extension: {a: 1}}]
users:
- name: u
  user:
    )";
  return {head + "{token: t, as: a, as-groups: [b], as-user-extra: {c: [d]}}",
          head + "{client-certificate: ../c.pem, client-key-data: aw==, username: a, password: b}",
          head + "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./x, args: [a], " +
              "env: [{name: A, value: b}], interactiveMode: Never}",
          head + "auth-provider:\n      name: oidc\n      config:\n        id-token: old # kept\n"};
}

/// No text of a schema may leave a comment or a literal, and so become code.
void check_generated_line(std::string_view line) {
  require(!line.ends_with('\\') && line.find('\r') == std::string_view::npos,
          "a line is not joined to the next, nor split");
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (!quoted && line.substr(at).starts_with("//")) return;
    require(line[at] >= ' ' && line[at] <= '~', "code is printable ASCII");
    require(quoted || line[at] != '\\', "only a literal holds a backslash");
    if (line[at] == '"') quoted = !quoted;
    if (line[at] == '\\') ++at;
  }
  require(!quoted, "a literal ends on its line");
}

void fuzz_generator(std::string_view input) {
  const auto files = attempt<Error>([&] {
    const std::array inputs{codegen::SchemaFile("input", std::string(input))};
    return codegen::generate_files(inputs);
  });
  if (!files) return;
  for (const auto& [name, content] : *files) {
    require(name.find('/') == std::string::npos && !name.starts_with('.'),
            "a file stays in its folder");
    for (std::string_view rest = content; !rest.empty(); rest = split_line(rest).second) {
      check_generated_line(split_line(rest).first);
    }
  }
}

Texts generator_seeds() {
  return {R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: as.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: A, plural: as, shortNames: [a]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        description: "Text */ \\"
        required: [class]
        properties:
          class: {type: string, enum: [a, "*"], default: a}
          x.y: {type: array, items: {type: object, properties: {z: {type: integer}}}}
          m: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
)",
          R"({"openapi":"3.0.0","paths":{"/apis/a.io/v1/namespaces/{namespace}/bs":{"get":
{"x-kubernetes-group-version-kind":{"group":"a.io","version":"v1","kind":"B"}}}},
"components":{"schemas":{"io.a.v1.B":{"type":"object","x-kubernetes-group-version-kind":
[{"group":"a.io","version":"v1","kind":"B"}],"properties":{"c":{"allOf":[{"$ref":
"#/components/schemas/io.a.v1.C"}]}}},"io.a.v1.C":{"type":"object","properties":{"d":{"type":
"array","items":{"$ref":"#/components/schemas/io.a.v1.C"}}}}}}})"};
}

}  // namespace

std::vector<Target> file_targets() {
  return {
      {"kubeconfig", fuzz_kubeconfig, kubeconfig_seeds,
       "tokenFile: certificate-authority: insecure-skip-tls-verify: tls-server-name: as-uid: "
       "idp-certificate-authority: provideClusterInfo: http:// HTTPS:// %0a \\n null true &a *a "
       "<<:"},
      {"generator", fuzz_generator, generator_seeds,
       "nullable: format: date-time byte int32 number boolean anyOf: oneOf: deprecated: pattern: "
       "x-kubernetes-preserve-unknown-fields: x-kubernetes-embedded-resource: deprecationWarning: "
       "x-kubernetes-list-type: x-kubernetes-list-map-keys: x-kubernetes-map-type: map set atomic "
       "metadata: status: conditions: categories: \\n \\r \\0 ?\?/ &a *a List items: null"},
  };
}

}  // namespace kubeloop::fuzz
