// What a whole client puts on the wire and in its log, given odd names and odd replies.
#include <kubeloop/client/client.hpp>
#include <kubeloop/config/cluster_config.hpp>

#include "base/base64.hpp"
#include "support/widget.hpp"
#include "unit/http/site.hpp"

namespace kubeloop::leak_test {
namespace {

using http_test::Protocol;
using http_test::Rig;
using test::Widget;

constexpr std::string_view widgets_of_web = "/apis/test.example.com/v1/namespaces/web/widgets";

Client client_of(Rig& rig, Credentials credentials, const std::string& login_in_url = "") {
  const ClusterConfig config{.server = rig.url(login_in_url + "127.0.0.1"),
                             .tls = {.certificate_authority = {.data = rig.ca.pem()}},
                             .credentials = std::move(credentials),
                             .environment = Environment()};
  return Client(rig.sockets.loop(), config, {.max_retries = 0, .log = rig.log.logger()});
}

TEST_CASE("an odd name reaches a server as one name, or is refused unsent", "[client]") {
  Rig rig(GENERATE(http_test::secure_protocols()));
  const Client client = client_of(rig, {});
  const auto widgets = client.resource<Widget>("web");
  for (const std::string name : {"../secrets/a", "a/status", "..", "a%2Fb", "%0d%0a"}) {
    CAPTURE(name);
    CHECK_THROWS_AS(rig.sockets.run(widgets.get(name)), InvalidArgument);
    CHECK_THROWS_AS(rig.sockets.run(widgets.in(name).list()), InvalidArgument);
    CHECK_THROWS_AS(rig.sockets.run(widgets.update({.metadata = {.name = name}})), InvalidArgument);
  }
  CHECK(rig.site->requests.empty());

  const std::string target =
      std::string(widgets_of_web) + "/a%3Fx%3D1%23%20HTTP%0D%0AImpersonate-User:%20root";
  rig.site->routes[target] = [](const HttpRequest&) {
    return HttpResponse{.body = make_body(R"({"spec":{"size":7}})")};
  };
  CHECK(rig.sockets.run(widgets.get("a?x=1# HTTP\r\nImpersonate-User: root")).spec.size == 7);
  REQUIRE(rig.site->requests.size() == 1);
  CHECK_FALSE(rig.site->requests[0].headers.get("Impersonate-User"));
}

TEST_CASE("a credential follows no redirect, and reaches no log and no error", "[client]") {
  Rig rig(GENERATE(http_test::secure_protocols()));
  const auto stranger = std::make_shared<http_test::Site>();
  HttpServer elsewhere(rig.sockets.loop(), stranger, {.identity = rig.ca.server()});
  const auto serving = rig.sockets.spawn(elsewhere.run());
  const std::array clients{client_of(rig, {.token = "s3cret"}),
                           client_of(rig, {.username = "ann", .password = "s3cret"}),
                           client_of(rig, {}, "ann:s3cret@")};
  const std::string encoded = detail::encode_base64("ann:s3cret");
  const auto fail_with_each = [&] {
    for (const Client& client : clients) {
      CHECK_THROWS_WITH(rig.sockets.run(client.resource<Widget>("web").get("a")),
                        mentions("web/a") && !mentions("s3cret") && !mentions(encoded));
    }
  };

  for (const int status : {301, 302, 303, 307, 308, 401, 403, 500}) {
    rig.site->routes[std::string(widgets_of_web) + "/a"] = [&](const HttpRequest& request) {
      CHECK(request.headers.get("Authorization"));
      HttpResponse response{.status = status, .body = make_body("")};
      response.headers.add("Location", elsewhere.url() + request.target);
      return response;
    };
    fail_with_each();
  }
  CHECK(rig.site->requests.size() == 8 * clients.size());
  rig.stop_server();
  fail_with_each();

  CHECK(stranger->requests.empty());
  CHECK_THAT(rig.log.text(), mentions("connected") && !mentions("s3cret") && !mentions(encoded));
}

}  // namespace
}  // namespace kubeloop::leak_test
