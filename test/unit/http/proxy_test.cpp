#include "http/endpoint.hpp"
#include "site.hpp"

namespace kubeloop::http_test {
namespace {

using ProxyKind = test::ProxyOptions::Kind;

const test::CertificateAuthority& proxy_authority() {
  static const test::CertificateAuthority authority("proxy-ca");
  return authority;
}

test::ProxyOptions proxy_of_kind(ProxyKind kind, std::string user = "", std::string password = "") {
  return {.kind = kind,
          .identity = proxy_authority().server(),
          .user = std::move(user),
          .password = std::move(password)};
}

void go_through_proxy(Rig& rig, const std::string& login = "") {
  rig.options.proxy_url = rig.proxy.url(login);
  rig.options.tls.ca_pem += proxy_authority().pem();
}

auto every_proxy_kind() {
  return Catch::Generators::values({ProxyKind::http, ProxyKind::https, ProxyKind::socks5});
}

TEST_CASE("each kind of proxy tunnels TLS, and resolves the name itself", "[http]") {
  const ProxyKind kind = GENERATE(every_proxy_kind());
  Rig rig(GENERATE(secure_protocols()), proxy_of_kind(kind));
  go_through_proxy(rig);
  const std::string host = GENERATE("cluster.invalid", "127.0.0.1", "[::1]");
  rig.options.server = rig.url(host);
  rig.options.tls.server_name = "localhost";

  const std::string body = patterned(mebibyte);
  CHECK((rig.post(body).body == body));
  CHECK(rig.get().status == 200);
  const std::string verb = kind == ProxyKind::socks5 ? "SOCKS5 " : "CONNECT ";
  CHECK(rig.proxy.requests() == std::vector{verb + host + ":" + rig.port()});
}

TEST_CASE("a plain request goes to an HTTP proxy with its whole URL", "[http]") {
  const ProxyKind kind = GENERATE(every_proxy_kind());
  Rig rig(Protocol::plain, proxy_of_kind(kind, "jane", "s3cret"));
  go_through_proxy(rig, "jane:s3cret");
  rig.options.server = rig.url("cluster.invalid") + "/prefix";
  CHECK(rig.get("/api?x=1").status == 200);
  CHECK(rig.site->requests.at(0).target == "/prefix/api?x=1");
  CHECK(rig.proxy.requests().at(0) == (kind == ProxyKind::socks5
                                           ? "SOCKS5 cluster.invalid:" + rig.port()
                                           : "GET " + rig.options.server + "/api?x=1"));
}

TEST_CASE("a proxy's login reaches the proxy and not the server", "[http]") {
  Rig rig(Protocol::http1, proxy_of_kind(GENERATE(every_proxy_kind()), "ja/ne", "p@ss:w%rd"));
  go_through_proxy(rig, GENERATE("ja%2Fne:p%40ss%3Aw%25rd", "ja%2Fne:p@ss:w%25rd"));
  CHECK(rig.get().status == 200);
  CHECK_FALSE(rig.site->requests.at(0).headers.get("Proxy-Authorization"));
}

TEST_CASE("a wrong or missing proxy login is explained without the password", "[http]") {
  Rig rig(Protocol::http1, proxy_of_kind(GENERATE(every_proxy_kind()), "jane", "right"));
  const std::string login = GENERATE("jane:s3cret", "");
  go_through_proxy(rig, login);
  const TransportError error = failure_of([&] { rig.get(); });
  CHECK(error.cause() == Cause::unreachable);
  CHECK_THAT(error.what(), mentions(login.empty() ? "wants a login" : "refused the user"));
  CHECK_THAT(error.what() + rig.log.text(), !mentions("s3cret"));
}

TEST_CASE("an error says whether the proxy or the server is out of reach", "[http]") {
  const ProxyKind kind = GENERATE(ProxyKind::http, ProxyKind::socks5);
  Rig rig(Protocol::http1, proxy_of_kind(kind));
  go_through_proxy(rig);
  rig.stop_server();
  CHECK_THROWS_WITH(rig.get(), mentions(kind == ProxyKind::http ? "status 502" : "was refused"));

  rig.drop_transport();
  rig.options.proxy_url = "http://127.0.0.1:" + rig.port();
  CHECK_THROWS_WITH(rig.get(), mentions("the proxy is not usable"));
}

TEST_CASE("an https proxy is verified too", "[http]") {
  Rig rig(Protocol::http1, proxy_of_kind(ProxyKind::https));
  rig.options.proxy_url = rig.proxy.url();
  const TransportError error = failure_of([&] { rig.get(); });
  CHECK(error.cause() == Cause::tls);
  CHECK_THAT(error.what(), mentions("the proxy is not usable"));
}

TEST_CASE("a proxy's URL has the usual default ports, and a bad one is not repeated", "[http]") {
  CHECK(detail::parse_proxy_url("http://proxy.example").endpoint.port == 80);
  CHECK(detail::parse_proxy_url("https://proxy.example/").endpoint.port == 443);
  CHECK(detail::parse_proxy_url("socks5h://[fd00::1]").endpoint.text() == "[fd00::1]:1080");
  for (const char* url :
       {"me:s3cret@proxy:3128", "ftp://me:s3cret@proxy", "http://me:s3cret%@proxy",
        "http://me:s3cret@", "http://me:s3cret@proxy:99999", "http://me:s3cret"}) {
    CAPTURE(url);
    CHECK_THROWS_WITH(detail::parse_proxy_url(url), mentions("proxy URL") && !mentions("s3cret"));
  }
}

}  // namespace
}  // namespace kubeloop::http_test
