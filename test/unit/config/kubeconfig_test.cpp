#include <fmt/core.h>

#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/object/yaml.hpp>

#include "support/catch.hpp"
#include "support/recorded_log.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::kubeconfig_test {
namespace {

/// One context, "c", with the given cluster and user in YAML's flow style.
std::string kubeconfig(const std::string& cluster = "server: 'https://one'",
                       const std::string& user = "token: t0ken") {
  return "apiVersion: v1\nkind: Config\ncurrent-context: c\n"
         "contexts:\n- {name: c, context: {cluster: k, user: dev}}\n"
         "clusters:\n- name: k\n  cluster: {" +
         cluster + "}\nusers:\n- name: dev\n  user: {" + user + "}\n";
}

std::string kubeconfig_with_user(const std::string& user) {
  return kubeconfig("server: 'https://one'", user);
}

struct Machine {
  test::TemporaryDirectory files;
  test::RecordedLog log;
  Environment environment{{"HOME", files / "home"}};

  [[nodiscard]] ConfigOptions options(ConfigOptions given = {}) const {
    given.environment = environment;
    given.service_account_directory = files / "pod";
    given.log = log.logger();
    return given;
  }
  [[nodiscard]] ClusterConfig load(ConfigOptions given = {}) const {
    return load_config(options(std::move(given)));
  }
  ClusterConfig load_text(const std::string& text) {
    return load({.kubeconfig = files.write("kube/config", text)});
  }
  void become_pod(const std::string& host = "10.96.0.1") {
    environment["KUBERNETES_SERVICE_HOST"] = host;
    environment["KUBERNETES_SERVICE_PORT"] = "443";
    files.write("pod/token", "pod-token");
    files.write("pod/ca.crt", "-----BEGIN CERTIFICATE-----\n");
    files.write("pod/namespace", "pods\n");
  }
};

TEST_CASE_METHOD(Machine, "a path beats KUBECONFIG, which beats the pod and the home folder",
                 "[config]") {
  files.write("home/.kube/config", kubeconfig("server: 'https://home'"));
  CHECK(load().server == "https://home");
  environment["KUBECONFIG"] = "";
  CHECK(load().server == "https://home");
  become_pod();
  environment["KUBECONFIG"] = files.write("listed", kubeconfig("server: 'https://listed'"));
  CHECK(load().server == "https://listed");
  CHECK(load_text(kubeconfig("server: 'https://named'")).server == "https://named");
}

TEST_CASE_METHOD(Machine, "in a pod, a home kubeconfig for another cluster makes the user choose",
                 "[config]") {
  become_pod();
  const std::string server =
      GENERATE("https://home", "https://10.96.0.1:6443", "https://10.96.0.1/clusters/b",
               "https://kubernetes.default.example.com", "https://127.0.0.1");
  CAPTURE(server);
  const auto file = files.write("home/.kube/config", kubeconfig("server: '" + server + "'"));
  CHECK_THROWS_AS(load(), ConfigError);
  CHECK_THROWS_WITH(load(), mentions("which cluster is meant") && mentions(file.string()) &&
                                mentions("Set KUBECONFIG") && mentions("/dev/null"));

  CHECK(load({.context = "c"}).server == server);
  CHECK(in_cluster_config(options()).server == "https://10.96.0.1:443");
  environment["KUBECONFIG"] = file;
  CHECK(load().server == server);
  environment["KUBECONFIG"] = "/dev/null";
  CHECK(load().server == "https://10.96.0.1:443");
}

TEST_CASE_METHOD(Machine, "in a pod, a broken home kubeconfig is not passed over", "[config]") {
  become_pod();
  files.write("home/.kube/config", GENERATE("users: [s3cret", "current-context: gone"));
  CHECK_THROWS_WITH(load(), mentions("which cluster is meant") && mentions("cannot be used") &&
                                !mentions("s3cret"));
}

TEST_CASE_METHOD(Machine, "a pod uses its account unless its home folder selects another cluster",
                 "[config]") {
  become_pod();
  SECTION("there is no file") {}
  SECTION("the file selects nothing") {
    files.write("home/.kube/config", GENERATE("", "contexts: [{name: c, context: {cluster: k}}]"));
  }
  SECTION("the folder cannot be entered") {
    std::filesystem::create_directory_symlink("home", files / "home");
  }
  SECTION("the file selects the pod's cluster, with whatever user") {
    const std::string server =
        GENERATE("https://10.96.0.1", "https://10.96.0.1:443/", "https://kubernetes.default.svc");
    files.write("home/.kube/config", kubeconfig("server: '" + server + "'", "exec: broken"));
  }
  SECTION("the file selects the pod's cluster by its IPv6 address") {
    become_pod("fd00::1");
    files.write("home/.kube/config", kubeconfig("server: 'https://[fd00::1]:443'"));
  }
  CHECK(load().credentials.token_file == files / "pod/token");
  CHECK(log.text().empty());
}

TEST_CASE_METHOD(Machine, "a named context is never answered with the pod's cluster", "[config]") {
  become_pod();
  CHECK_THROWS_WITH(load({.context = "c"}), mentions("since a context was named"));
  files.write("home/.kube/config", kubeconfig());
  CHECK(load({.context = "c"}).server == "https://one");
}

TEST_CASE_METHOD(Machine, "in a pod, a kubeconfig that selects nothing leads to the pod",
                 "[config]") {
  become_pod();
  CHECK(load_text("").server == "https://10.96.0.1:443");
  CHECK_THAT(log.text(), mentions("service account is used"));
}

TEST_CASE_METHOD(Machine, "when nothing is found, the error says where it looked", "[config]") {
  CHECK_THROWS_AS(load(), ConfigError);
  CHECK_THROWS_WITH(load(), mentions("KUBECONFIG: not set") && mentions("home/.kube/config") &&
                                mentions("KUBERNETES_SERVICE_HOST"));
  files.write("home/.kube/config", kubeconfig());
  environment["KUBECONFIG"] = files / "gone";
  CHECK_THROWS_WITH(load(), mentions("gone\": no such file"));
  become_pod();
  std::filesystem::remove(files / "pod/token");
  CHECK_THROWS_WITH(in_cluster_config(options()), mentions("automountServiceAccountToken"));
}

TEST_CASE_METHOD(Machine, "a named file that is missing, or a listed one that is broken, fails",
                 "[config]") {
  become_pod();
  CHECK_THROWS_WITH(load({.kubeconfig = files / "gone"}), mentions("gone"));
  CHECK_THROWS_AS(load({.kubeconfig = files.path()}), ConfigError);
  environment["KUBECONFIG"] = fmt::format("{}:{}", files.write("good", kubeconfig()).string(),
                                          files.write("bad", "users: [s3cret").string());
  CHECK_THROWS_WITH(load(), mentions("/bad\"") && !mentions("s3cret"));
}

TEST_CASE_METHOD(Machine, "the first file to define a name gives its whole entry", "[config]") {
  const auto first = files.write("a/first", "users: [{name: dev, user: {tokenFile: token}}]");
  const auto second = files.write(
      "b/second", kubeconfig("server: 'https://one', certificate-authority: certs/ca.pem",
                             "token: other, as: root"));
  const auto third = files.write("third", "current-context: elsewhere");
  environment["KUBECONFIG"] = fmt::format(":{0}::{0}:/no/such/file:{1}:{2}:", first.string(),
                                          second.string(), third.string());
  const ClusterConfig config = load();
  CHECK(config.credentials.token.empty());
  CHECK(config.impersonate.user.empty());
  CHECK(config.credentials.token_file == files / "a/token");
  CHECK(config.tls.certificate_authority.file == files / "b/certs/ca.pem");
}

TEST_CASE_METHOD(Machine, "paths are found beside the kubeconfig, from any folder", "[config]") {
  const auto file = files.write(
      "kube/config", kubeconfig_with_user("client-certificate: ../c.pem, client-key: ~/k.pem"));
  const ClusterConfig config = load({.kubeconfig = std::filesystem::relative(file)});
  const auto root = std::filesystem::canonical(files.path());
  CHECK(config.credentials.client_certificate.file == root / "c.pem");
  CHECK(config.credentials.client_key.file == root / "kube/~/k.pem");
}

TEST_CASE_METHOD(Machine, "every field of a cluster and a user is read", "[config]") {
  const ClusterConfig config = load_text(kubeconfig(
      "server: 'https://one/c1/', certificate-authority-data: Y2E=, tls-server-name: api,"
      "proxy-url: 'socks5://p:1', disable-compression: true, later-field: 1,"
      "extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: a}}]",
      "as: ann, as-uid: '7', as-groups: [g, h], as-user-extra: {scopes: [x, z]},"
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./bin/login, args: [a, ''],"
      " env: [{name: A, value: b}], interactiveMode: Never, provideClusterInfo: true,"
      " installHint: hint}"));
  CHECK(config.server == "https://one/c1/");
  CHECK(config.tls.certificate_authority.data == "ca");
  CHECK(config.tls.server_name == "api");
  CHECK(config.proxy_url == "socks5://p:1");
  CHECK(config.disable_compression);
  CHECK(config.impersonate.user == "ann");
  CHECK(config.impersonate.uid == "7");
  CHECK(config.impersonate.groups == std::vector<std::string>{"g", "h"});
  CHECK(config.impersonate.extra.at("scopes") == std::vector<std::string>{"x", "z"});
  const ExecPlugin plugin = config.credentials.exec.value_or(ExecPlugin());
  CHECK(plugin.command == (files / "kube/bin/login").string());
  CHECK(plugin.args == std::vector<std::string>{"a", ""});
  CHECK(plugin.env == Environment{{"A", "b"}});
  CHECK(plugin.interactive_mode == InteractiveMode::never);
  CHECK(plugin.provide_cluster_info);
  CHECK(plugin.install_hint == "hint");
  CHECK(plugin.cluster_extension == R"({"audience":"a"})");
}

TEST_CASE_METHOD(Machine, "a v1beta1 plugin needs no interactiveMode, and a bare command stays",
                 "[config]") {
  const ClusterConfig config = load_text(kubeconfig_with_user(
      "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: aws, env: null}"));
  const ExecPlugin plugin = config.credentials.exec.value_or(ExecPlugin());
  CHECK(plugin.command == "aws");
  CHECK(plugin.interactive_mode == InteractiveMode::if_available);
}

TEST_CASE_METHOD(Machine, "a kubeconfig reads the same however it was saved", "[config]") {
  const std::string clean = kubeconfig();
  std::string crlf;
  std::string utf16 = "\xff\xfe";
  for (const char letter : clean) {
    crlf += letter == '\n' ? std::string("\r\n") : std::string(1, letter);
    utf16 += std::string{letter, '\0'};
  }
  std::string tabbed = write_pretty_json(parse_yaml(clean), 1);
  std::ranges::replace(tabbed, ' ', '\t');
  const std::string anchored =
      "base: &base {server: 'https://one'}\nme: &me dev\ncurrent-context: c\n"
      "clusters: [{name: k, cluster: {<<: *base}}]\n"
      "contexts: [{name: c, context: {cluster: k, user: *me}}, null]\n"
      "users:\n- name: *me\n  user:\n    token: |\n      t0ken\n    exec: null\n";
  for (const std::string& text : {crlf, utf16, tabbed, anchored, "\xef\xbb\xbf" + clean,
                                  "---\n" + clean + "---\nkind: Other\n"}) {
    CAPTURE(text);
    const ClusterConfig config = load_text(text);
    CHECK(config.server == "https://one");
    CHECK(config.credentials.token == "t0ken");
  }
}

TEST_CASE_METHOD(Machine, "a context needs no user, and broken ones that are unused do no harm",
                 "[config]") {
  const auto file = files.write("config", R"(
current-context: open
users: null
clusters:
- {name: k, cluster: {server: 'https://one'}}
- {name: bad, cluster: {server: 5}}
contexts:
- {name: open, context: {cluster: k, namespace: web}}
- {name: lost, context: {cluster: nowhere}}
- {name: stranger, context: {cluster: k, user: nobody}}
- {name: wrong, context: 7}
)");
  CHECK(load({.kubeconfig = file}).namespace_ == "web");
  CHECK(log.text().empty());
  CHECK(load({.kubeconfig = file, .context = "stranger"}).server == "https://one");
  CHECK_THAT(log.text(), mentions("anonymous"));
  CHECK_THROWS_WITH(load({.kubeconfig = file, .context = "lost"}),
                    mentions("no cluster \"nowhere\""));
  CHECK_THROWS_WITH(load({.kubeconfig = file, .context = "opne"}),
                    mentions("\" has no context \"opne\"") && mentions("\"open\""));

  const auto contexts = list_contexts(options({.kubeconfig = file}));
  REQUIRE(contexts.size() == 3);
  CHECK(contexts[1].name == "open");
  CHECK(contexts[1].cluster == "k");
  CHECK(contexts[1].current);
  CHECK(contexts[2].user == "nobody");
  CHECK_FALSE(contexts[2].current);
  CHECK(list_contexts(options()).empty());
}

TEST_CASE_METHOD(Machine, "credentials are dropped unless the server is https", "[config]") {
  const std::string server = GENERATE("http://one:8080", "one:8080");
  const ClusterConfig config = load_text(kubeconfig(
      "server: '" + server + "', insecure-skip-tls-verify: true", "token: t0ken, as: ann"));
  CHECK(config.server == "http://one:8080");
  CHECK(config.credentials.token.empty());
  CHECK(config.impersonate.user == "ann");
  CHECK_THAT(log.text(), mentions("not https") && !mentions("t0ken"));
}

TEST_CASE_METHOD(Machine, "a wrong kubeconfig is refused with its cause and none of its secrets",
                 "[config]") {
  const std::string exec = "exec: {command: x, apiVersion: client.authentication.k8s.io/";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"just s3cret text", "must be a map"},
      {"kind: Secret", "its kind is \"Secret\""},
      {"apiVersion: v2", "\"v2\""},
      {"users: {a: s3cret}", "users must be a list"},
      {"users: [{name: 12}]", "users[0].name must be text: put its value in quotes"},
      {"contexts: [{name: a}]", "no current-context"},
      {kubeconfig() + "- {name: dev, user: {token: s3cret}}", "user \"dev\" twice"},
      {kubeconfig(""), "it has no server"},
      {kubeconfig("server: 'https://a', insecure-skip-tls-verify: 'true'"), "without quotes"},
      {kubeconfig("server: 'https://a', certificate-authority-data: s3cret!"), "is not base64"},
      {kubeconfig(
           "server: 'https://a', certificate-authority: a, certificate-authority-data: YQ=="),
       "both certificate-authority and certificate-authority-data"},
      {kubeconfig("server: 'https://a', certificate-authority: a, insecure-skip-tls-verify: true"),
       "insecure-skip-tls-verify"},
      {kubeconfig_with_user("client-certificate: a"), "has no key"},
      {kubeconfig_with_user("token: s3cret, username: u"), "both a token and a username"},
      {kubeconfig_with_user(R"(token: "s3cret\nX: y")"), "control character"},
      {kubeconfig_with_user("as-groups: [g]"), "needs a user"},
      {kubeconfig_with_user(exec + "v1}"), "interactiveMode"},
      {kubeconfig_with_user(exec + "v1alpha1}"), "Update the plugin"},
      {kubeconfig_with_user(exec + "v1beta1, env: [{value: s3cret}]}"), "has no name"},
      {kubeconfig_with_user(exec + "v1beta1}, auth-provider: {name: oidc}"), "Keep one"},
  };
  for (const auto& each : cases) {
    CAPTURE(each.first);
    CHECK_THROWS_AS(load_text(each.first), ConfigError);
    CHECK_THROWS_WITH(load_text(each.first), mentions(each.second) && !mentions("s3cret"));
  }
}

TEST_CASE_METHOD(Machine, "a pod's settings name its rotating files, and bracket IPv6",
                 "[config]") {
  become_pod("fd00::1");
  const ClusterConfig config = in_cluster_config(options());
  CHECK(config.server == "https://[fd00::1]:443");
  CHECK(config.credentials.token_file == files / "pod/token");
  CHECK(config.tls.certificate_authority.file == files / "pod/ca.crt");

  files.write("pod/ca.crt", "nonsense");
  CHECK(in_cluster_config(options()).tls.certificate_authority.empty());
  CHECK_THAT(log.text(), mentions("system's roots"));
}

TEST_CASE_METHOD(Machine, "the namespace is the option's, the context's, the pod's or default",
                 "[config]") {
  CHECK(load_text(kubeconfig()).namespace_ == "default");
  become_pod();
  CHECK(load().namespace_ == "pods");
  CHECK(load_text(kubeconfig()).namespace_ == "pods");
  environment["POD_NAMESPACE"] = "variable";
  CHECK(load().namespace_ == "variable");
  CHECK(load({.namespace_ = "option"}).namespace_ == "option");
  std::string text = kubeconfig();
  text.insert(text.find("cluster: k"), "namespace: context, ");
  CHECK(load_text(text).namespace_ == "context");
  CHECK(load({.kubeconfig = files / "kube/config", .namespace_ = "option"}).namespace_ == "option");
}

TEST_CASE("a kubeconfig given as text reaches no file and no program unless allowed", "[config]") {
  CHECK(parse_kubeconfig(kubeconfig()).credentials.token == "t0ken");
  CHECK(parse_kubeconfig(kubeconfig()).namespace_ == "default");
  CHECK_THROWS_AS(parse_kubeconfig(""), ConfigError);

  for (const std::string& text :
       {kubeconfig("server: 'https://one', certificate-authority: ca.pem"),
        kubeconfig_with_user("tokenFile: token"),
        kubeconfig_with_user("client-certificate: c, client-key-data: YQ=="),
        kubeconfig_with_user("client-certificate-data: YQ==, client-key: k"),
        kubeconfig_with_user(
            "auth-provider: {name: oidc, config: {idp-certificate-authority: c}}")}) {
    CAPTURE(text);
    CHECK_THROWS_WITH(
        parse_kubeconfig(text, {.allow_exec_plugins = true, .allow_auth_providers = true}),
        mentions("allow_file_references"));
    CHECK_NOTHROW(
        parse_kubeconfig(text, {.allow_auth_providers = true, .allow_file_references = true}));
  }

  const std::string exec =
      kubeconfig_with_user("exec: {command: x, apiVersion: client.authentication.k8s.io/v1beta1}");
  CHECK_THROWS_WITH(parse_kubeconfig(exec), mentions("allow_exec_plugins"));
  CHECK(parse_kubeconfig(exec, {.allow_exec_plugins = true}).credentials.exec.has_value());
  CHECK_THROWS_WITH(parse_kubeconfig(kubeconfig_with_user("auth-provider: {name: oidc}")),
                    mentions("allow_auth_providers"));
}

}  // namespace
}  // namespace kubeloop::kubeconfig_test
