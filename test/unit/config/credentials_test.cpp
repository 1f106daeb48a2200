#include <kubeloop/config/auth_provider.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include "config/header_links.hpp"
#include "config/proxy_choice.hpp"
#include "recording_transport.hpp"
#include "support/catch.hpp"
#include "support/recorded_log.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::credentials_test {
namespace {

using namespace std::chrono_literals;

struct Links {
  test::TemporaryDirectory files;
  test::RecordedLog log;
  ManualLoop manual;
  ClusterConfig config{.server = "https://one", .environment = Environment()};
  std::shared_ptr<test::RecordingTransport> transport =
      std::make_shared<test::RecordingTransport>();
  std::shared_ptr<RoundTripper> chain;

  void build() { chain = detail::credential_links(manual.loop(), config, log.logger(), transport); }
  std::string send(HttpRequest request = {}) {
    if (!chain) build();
    return manual.run(test::authorization_through(*chain, std::move(request)));
  }
};

TEST_CASE_METHOD(Links, "a token or a password is sent, unless the request has its own",
                 "[config]") {
  CHECK(send().empty());
  config.credentials = {.token = "abc"};
  build();
  CHECK(send() == "Bearer abc");
  HttpRequest own;
  own.headers.set("authorization", "Bearer own");
  send(own);
  CHECK(transport->headers.get_all("Authorization") == std::vector<std::string_view>{"Bearer own"});

  config.credentials = {.username = "ann", .password = "p:w"};
  build();
  CHECK(send() == "Basic YW5uOnA6dw==");
}

TEST_CASE_METHOD(Links, "a password in the server's URL becomes basic auth and leaves the URL",
                 "[config]") {
  config.server = "HTTPS://ann:p%3Aw@one/c1/?query#fragment";
  CHECK(send() == "Basic YW5uOnA6dw==");
  CHECK(detail::transport_options(config).server == "https://one/c1/");
}

TEST_CASE_METHOD(Links, "impersonation keeps every group and escapes the keys of extras",
                 "[config]") {
  config.impersonate = {.user = "ann",
                        .uid = "7",
                        .groups = {"a", "b,c"},
                        .extra = {{"acme.io/Team %\n", {"x", "y"}}}};
  send();
  using Values = std::vector<std::string_view>;
  CHECK(transport->headers.get("Impersonate-User") == "ann");
  CHECK(transport->headers.get("Impersonate-Uid") == "7");
  CHECK(transport->headers.get_all("Impersonate-Group") == Values{"a", "b,c"});
  CHECK(transport->headers.get_all("Impersonate-Extra-acme.io%2F%54eam%20%25%0A") ==
        Values{"x", "y"});

  HttpRequest own;
  own.headers.set("Impersonate-User", "bob");
  send(own);
  CHECK(transport->headers.get_all("Impersonate-User") == Values{"bob"});
  CHECK_FALSE(transport->headers.get("Impersonate-Group"));
}

TEST_CASE_METHOD(Links, "a token file is read again after 50 s, and a bad one changes nothing",
                 "[config]") {
  config.credentials = {.token = "inline",
                        .token_file = files.write("token", "\xef\xbb\xbfone\r\n")};
  CHECK(send() == "Bearer one");
  files.write("token", "two");
  manual.advance(49s);
  CHECK(send() == "Bearer one");
  manual.advance(1s);
  CHECK(send() == "Bearer two");

  for (const char* bad : {"\n", "s3cret\nlines"}) {
    files.write("token", bad);
    manual.advance(50s);
    CHECK(send() == "Bearer two");
  }
  CHECK_THAT(log.text(), mentions("is empty") && mentions("one line") && !mentions("s3cret"));
}

TEST_CASE_METHOD(Links, "after a 401 the token file is read again within a second", "[config]") {
  config.credentials.token_file = files.write("token", "one");
  transport->status = 401;
  send();
  files.write("token", "two");
  manual.advance(1s);
  CHECK(send() == "Bearer two");
}

TEST_CASE_METHOD(Links, "a missing token file fails at once, unless a token stands in",
                 "[config]") {
  config.credentials.token_file = files / "token";
  CHECK_THROWS_AS(build(), ConfigError);
  config.credentials.token = "inline";
  CHECK(send() == "Bearer inline");
  files.write("token", "late");
  manual.advance(50s);
  CHECK(send() == "Bearer late");
}

TEST_CASE_METHOD(Links, "a new certificate is taken up once its key fits", "[config]") {
  config.credentials.client_certificate.file = files.write("crt", "second");
  config.credentials.client_key.file = files.write("key", "mismatched");
  build();
  manual.advance(10s);
  send();
  CHECK(transport->identity.empty());
  CHECK_THAT(log.text(), mentions("not the certificate's"));
  files.write("key", "fitting");
  manual.advance(10s);
  send();
  CHECK(transport->identity == TlsIdentity{"second", "fitting"});
}

TEST_CASE_METHOD(Links, "a CA file is read again after five minutes, or a failed handshake",
                 "[config]") {
  config.tls.certificate_authority.file = files.write("ca", "second");
  build();
  manual.advance(299s);
  send();
  CHECK(transport->ca.empty());
  manual.advance(1s);
  send();
  CHECK(transport->ca == "second");

  files.write("ca", "");
  manual.advance(5min);
  send();
  CHECK(transport->ca == "second");

  transport->refuse_handshake = true;
  CHECK_THROWS_AS(send(), TransportError);
  transport->refuse_handshake = false;
  files.write("ca", "third");
  manual.advance(1s);
  send();
  CHECK(transport->ca == "third");
}

TEST_CASE_METHOD(Links, "a provider of the user's own gets its settings and can save new ones",
                 "[config]") {
  const auto file = files.write("config", R"(current-context: c
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters: [{name: k, cluster: {server: 'https://one'}}]
users: [{name: u, user: {auth-provider: {name: vault, config: {lease: first}}}}]
)");
  config = load_config({.kubeconfig = file, .environment = Environment()});
  CHECK_THROWS_WITH(build(), mentions("no auth provider \"vault\"") && mentions("auth_providers"));

  std::function<Task<>(AuthProviderSettings)> save;
  config.auth_providers["vault"] = [&](const AuthProviderContext& context, auto next) {
    save = context.save;
    return detail::authorization_link("Lease " + context.settings.at("lease"), std::move(next));
  };
  CHECK(send() == "Lease first");
  manual.run(save({{"lease", "second"}}));
  CHECK_THAT(test::read_file(file), mentions("config: {lease: second}}}}]"));
}

TEST_CASE_METHOD(Links, "settings that cannot work are refused before any request", "[config]") {
  const auto attempt = [&](const ClusterConfig& given) { return connect(manual.loop(), given); };
  CHECK_THROWS_WITH(attempt({}), mentions("no server is set"));
  CHECK_THROWS_WITH(attempt({.server = "one:6443"}), mentions("is not a URL like"));
  CHECK_THROWS_WITH(attempt({.server = "https://u:s3 cret@one"}), !mentions("cret"));
  config.tls.certificate_authority.file = files / "gone";
  CHECK_THROWS_WITH(attempt(config), mentions("certificate authority") && mentions("gone"));
  config.tls.certificate_authority = {.data = "nonsense"};
  CHECK_THROWS_AS(attempt(config), ConfigError);
  config.tls = {};
  config.impersonate.user = "ann\r\nX: y";
  CHECK_THROWS_AS(attempt(config), ConfigError);
}

TEST_CASE("proxy-url beats the environment, NO_PROXY included", "[config]") {
  ClusterConfig config{
      .server = "https://api.example",
      .environment = Environment{{"HTTPS_PROXY", "http://p:1"}, {"DISABLE_HTTP2", "1"}}};
  CHECK(detail::transport_options(config).proxy_url == "http://p:1");
  CHECK(detail::transport_options(config).http_version == HttpVersion::http1);
  config.environment = Environment{{"NO_PROXY", "*"}};
  config.proxy_url = "socks5://s:2";
  CHECK(detail::transport_options(config).proxy_url == "socks5://s:2");
  CHECK(detail::transport_options(config).http_version == HttpVersion::automatic);
}

TEST_CASE("the proxy variables are chosen as kubectl chooses them", "[config]") {
  using detail::proxy_from_environment;
  CHECK(proxy_from_environment("https://a", {{"HTTP_PROXY", "http://p"}}).empty());
  CHECK(proxy_from_environment("http://a", {{"http_proxy", "p:3128"}}) == "http://p:3128");
  CHECK(
      proxy_from_environment("http://a", {{"HTTP_PROXY", "p"}, {"REQUEST_METHOD", "GET"}}).empty());
  CHECK(proxy_from_environment("https://a", {{"HTTPS_PROXY", "up"}, {"https_proxy", "low"}}) ==
        "http://up");
  CHECK(proxy_from_environment("https://a", {{"HTTPS_PROXY", "socks5h://s"}}) == "socks5://s");
}

TEST_CASE("NO_PROXY takes names, addresses, networks and ports", "[config]") {
  struct Case {
    const char* no_proxy;
    const char* host;
    bool direct;
  };
  for (const Case& each : std::initializer_list<Case>{{"", "localhost:1", true},
                                                      {"", "127.9.0.1", true},
                                                      {"", "[::1]:1", true},
                                                      {"", "a.com", false},
                                                      {"b.org, *", "a.com", true},
                                                      {" A.com ,", "a.COM", true},
                                                      {"a.com", "x.a.com", true},
                                                      {"a.com", "xa.com", false},
                                                      {".a.com", "a.com", false},
                                                      {".a.com", "x.a.com", true},
                                                      {"*.a.com", "x.a.com", true},
                                                      {"a.com:443", "a.com", true},
                                                      {"a.com:443", "a.com:6443", false},
                                                      {"10.0.0.1", "10.0.0.1:6443", true},
                                                      {"0.1", "10.0.0.1", false},
                                                      {"10.96.0.0/12", "10.111.0.1", true},
                                                      {"10.96.0.0/12", "10.112.0.1", false},
                                                      {"0.0.0.0/0", "a.com", false},
                                                      {"10.0.0.0/99", "10.0.0.0", false},
                                                      {"10.0.0.0/", "10.0.0.0", false},
                                                      {"fd00::/8", "[fd12::1]", true},
                                                      {"fd00:0::1", "[fd00::1]:443", true},
                                                      {"[fd00::1]:443", "[fd00::1]:6443", false}}) {
    CAPTURE(each.no_proxy, each.host);
    const Environment environment{{"HTTPS_PROXY", "http://p"}, {"no_proxy", each.no_proxy}};
    CHECK(
        detail::proxy_from_environment(std::string("https://") + each.host, environment).empty() ==
        each.direct);
  }
}

}  // namespace
}  // namespace kubeloop::credentials_test
