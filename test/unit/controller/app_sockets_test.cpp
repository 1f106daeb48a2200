// The AppClient against servers on loopback.
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/fake/api_server.hpp>

#include "unit/controller/lent_context.hpp"
#include "unit/http/gzipped.hpp"
#include "unit/http/site.hpp"

namespace kubeloop::http_test::app_sockets_test {
namespace {

using api::core::v1::Secret;

/// An operator that logs in to its cluster through a proxy, and a site that is its application.
struct Operating {
  explicit Operating(Protocol protocol, Clock clock = Clock::real) : rig(protocol, {}, clock) {
    manager.add<test::ContextLender>(&context);
    running.emplace(rig.sockets, manager.run(ClusterConfig{.server = api.url(),
                                                           .credentials = {.token = "clusters"},
                                                           .proxy_url = rig.proxy.url(),
                                                           .environment = Environment()}));
    rig.sockets.run_until([this] { return context != nullptr; });
    if (protocol != Protocol::plain) options.tls = TlsOptions{.ca_pem = rig.ca.pem()};
  }

  [[nodiscard]] AppClient app() const {
    return context->app("127.0.0.1", rig.server_options.port, options);
  }
  Json echo() { return rig.sockets.run(app().post<Json>("/echo", Json("hello"))); }

  Rig rig;
  HttpServer api{rig.sockets.loop(), std::make_shared<fake::ApiServer>(rig.sockets.loop())};
  test::SocketLoop::Background serving{rig.sockets, api.run()};
  const Context* context = nullptr;
  AppOptions options;
  Manager manager{
      {.shutdown_grace = {}, .observe = {.blocked_loop_warning = {}}, .log = Logger(nullptr)}};
  std::optional<test::SocketLoop::Background> running;
};

TEST_CASE("an application gets nothing of the cluster's login, and no proxy", "[app]") {
  Operating operating(GENERATE(every_protocol()));
  Rig& rig = operating.rig;
  CHECK_FALSE(rig.sockets.run(operating.context->client().resource<Secret>("default").find("a")));
  CHECK(rig.proxy.requests().size() == 1);
  CHECK(operating.echo() == "hello");
  REQUIRE(rig.site->requests.size() == 1);
  CHECK_FALSE(rig.site->requests[0].headers.get("Authorization").has_value());
  CHECK(rig.proxy.requests().size() == 1);
}

TEST_CASE("clients share a connection until a request on it times out", "[app]") {
  Operating operating(Protocol::http2);
  for (int count = 0; count < 5; ++count) CHECK(operating.echo() == "hello");
  CHECK(operating.rig.http2->connections() == 1);
  operating.options.timeout = 20ms;
  CHECK_THROWS_AS(operating.rig.sockets.run(operating.app().get("/hang")), TimeoutError);
  operating.options.timeout = 1min;
  CHECK(operating.echo() == "hello");
  CHECK(operating.rig.http2->connections() == 2);
}

TEST_CASE("the deadline holds for a reply that has begun", "[app]") {
  Operating operating(GENERATE(every_protocol()));
  operating.options.timeout = 100ms;
  CHECK_THROWS_AS(operating.rig.sockets.run(operating.app().get("/watch")), TimeoutError);
  operating.rig.sockets.run_until([&] { return operating.rig.site->in_progress == 0; });
}

TEST_CASE("a reply that is endless, or long once inflated, is refused", "[app]") {
  Operating operating(GENERATE(every_protocol()));
  Rig& rig = operating.rig;
  rig.site->routes["/packed"] = [](const HttpRequest&) {
    HttpResponse response{.body = make_body(gzipped(std::string(5 * mebibyte, ' ')))};
    response.headers.set("Content-Encoding", "gzip");
    return response;
  };
  CHECK_THROWS_WITH(rig.sockets.run(operating.app().get("/endless")), mentions("limit of 4 MiB"));
  CHECK_THROWS_WITH(rig.sockets.run(operating.app().get("/packed")), mentions("limit of 4 MiB"));
  CHECK(operating.echo() == "hello");
}

TEST_CASE("a redirect is an error, and text is no JSON", "[app]") {
  Operating operating(Protocol::plain);
  Rig& rig = operating.rig;
  rig.site->routes["/moved"] = [](const HttpRequest&) {
    HttpResponse response{.status = 307, .body = make_body("")};
    response.headers.set("Location", "/echo");
    return response;
  };
  rig.site->routes["/ok"] = [](const HttpRequest&) {
    return HttpResponse{.body = make_body("ok")};
  };
  CHECK_THROWS_WITH(rig.sockets.run(operating.app().get("/moved")),
                    mentions("answered 307, and no redirect is followed"));
  CHECK(rig.site->requests.size() == 1);
  rig.sockets.run(operating.app().get("/ok"));
  CHECK_THROWS_AS(rig.sockets.run(operating.app().get<Json>("/ok")), DecodeError);
  rig.stop_server();
  CHECK(failure_of([&] { operating.echo(); }).cause() == Cause::unreachable);
}

TEST_CASE("a rotated Secret takes effect at the next request", "[app]") {
  Operating operating(GENERATE(secure_protocols()));
  Rig& rig = operating.rig;
  const test::CertificateAuthority clients("clients");
  const test::CertificateAuthority stranger("stranger");
  rig.server_options.identity = rig.ca.server({"db.web.svc"});
  rig.server_options.client_ca_pem = clients.pem();
  rig.restart_server();
  const auto echo_with = [&](const std::string& ca, const TlsIdentity& identity) {
    const Secret secret{.data = {{"ca.crt", ca},
                                 {"tls.crt", identity.certificate_pem},
                                 {"tls.key", identity.key_pem}}};
    operating.options.tls = tls_from(secret, "db.web.svc");
    return operating.echo();
  };
  const TlsIdentity good = clients.client("operator");
  CHECK(echo_with(rig.ca.pem(), good) == "hello");
  CHECK_THROWS_WITH(echo_with(stranger.pem(), good), mentions("not trusted"));
  CHECK_THROWS_AS(echo_with(rig.ca.pem(), stranger.client("operator")), TransportError);
  CHECK_THROWS_WITH(echo_with(rig.ca.pem(), {good.certificate_pem, "hunter2"}),
                    mentions("no readable private key") && !mentions("hunter2"));
  CHECK(echo_with(rig.ca.pem(), clients.client("renewed")) == "hello");
  CHECK(rig.site->requests.size() == 2);
}

}  // namespace
}  // namespace kubeloop::http_test::app_sockets_test
