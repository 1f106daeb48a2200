// Written against the first release, and NEVER EDITED to follow the API. If it stops compiling or
// passing, so do users' programs: change the library. What a later release adds goes in a new file.
#include <kubeloop/client/client.hpp>
#include <kubeloop/client/pod_exec.hpp>
#include <kubeloop/client/pod_logs.hpp>
#include <kubeloop/client/pod_stream_error.hpp>
#include <kubeloop/client/port_forward.hpp>
#include <kubeloop/config/auth_provider.hpp>
#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/config/connect.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/http/headers.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/http/server.hpp>
#include <kubeloop/http/tls.hpp>
#include <kubeloop/http/transport.hpp>
#include <kubeloop/http/web_socket.hpp>

#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/kubelet.hpp"
#include "support/socket_loop.hpp"
#include "support/temporary_directory.hpp"

namespace compatibility::connections {

using namespace kubeloop;
using namespace std::chrono_literals;

static_assert(std::derived_from<ConfigError, Error> && std::derived_from<CredentialError, Error>);

/// Answers with what it was sent, after `name`.
struct Echo final : RoundTripper {
  explicit Echo(std::string text) : name(std::move(text)) {}

  static Task<> repeat(WebSocket& socket) {
    while (auto message = co_await socket.read()) co_await socket.write(std::move(*message));
  }
  Task<HttpResponse> round_trip(HttpRequest request) override {
    if (!request.websocket_protocols.empty()) co_return accept_web_socket("echo", &repeat);
    co_return HttpResponse{.status = 200,
                           .headers = request.headers,
                           .body = make_body(name + std::string(to_string(request.method)) +
                                             request.target + request.body),
                           .socket = nullptr};
  }

  std::string name;
};

TEST_CASE("released: HTTP", "[compatibility]") {
  Headers headers;
  headers.add("A", "1");
  headers.add("a", "2");
  headers.set("B", "3");
  CHECK((headers.get("a") == "1" && headers.get_all("A").size() == 2));
  headers.erase("a");
  for (const Headers::Field& field : headers) CHECK(field.name + field.value == "B3");
  std::string methods;
  for (const HttpMethod method :
       {HttpMethod::get, HttpMethod::post, HttpMethod::put, HttpMethod::patch, HttpMethod::delete_,
        HttpMethod::head, HttpMethod::options}) {
    methods += to_string(method);
  }
  CHECK(methods == "GETPOSTPUTPATCHDELETEHEADOPTIONS");
  using Cause = TransportError::Cause;
  for (const Cause cause : {Cause::unreachable, Cause::tls, Cause::interrupted, Cause::protocol}) {
    CHECK(TransportError(cause, "lost").cause() == cause);
  }

  const test::CertificateAuthority authority;
  test::SocketLoop loop;
  HttpServer server(loop.loop(), std::make_shared<Echo>(""),
                    HttpServerOptions{.address = "127.0.0.1",
                                      .port = 0,
                                      .identity = authority.server(),
                                      .client_ca_pem = authority.pem(),
                                      .max_header_bytes = 4096,
                                      .max_body_bytes = 4096,
                                      .max_connections = 9,
                                      .idle_timeout = 1min,
                                      .logger = Logger()});
  server.set_identity(authority.server());
  CHECK(server.url() == "https://127.0.0.1:" + std::to_string(server.port()));
  const auto serving = loop.spawn(server.run());
  const std::shared_ptr<Transport> transport = make_transport(
      loop.loop(),
      TransportOptions{
          .server = server.url(),
          .tls = TlsOptions{.ca_pem = authority.pem(),
                            .identity = TlsIdentity{.certificate_pem = "", .key_pem = ""},
                            .server_name = "localhost",
                            .insecure = false},
          .proxy_url = "",
          .http_version = GENERATE(HttpVersion::automatic, HttpVersion::http1),
          .compression = true,
          .connect_timeout = 1min,
          .handshake_timeout = 1min,
          .idle_timeout = 1min,
          .ping_interval = 1min,
          .ping_timeout = 1min,
          .logger = Logger()});
  transport->set_ca(authority.pem());
  transport->set_identity(authority.client("me"));
  const HttpResponse response =
      loop.run(transport->round_trip(HttpRequest{.method = HttpMethod::put,
                                                 .target = "/a",
                                                 .headers = headers,
                                                 .body = "!",
                                                 .websocket_protocols = {},
                                                 .before_send = [] {}}));
  BodyReader& body = *response.body;
  CHECK(loop.run(read_all(body, 100)) == "PUT/a!");
  CHECK(loop.run(make_body("x")->read()) == "x");

  const std::unique_ptr<WebSocket> socket =
      loop.run(transport->round_trip({.target = "/", .websocket_protocols = {"echo"}})).socket;
  loop.run(socket->write(socket->protocol()));
  CHECK(loop.run(socket->read()) == "echo");
  loop.run(socket->close());
}

TEST_CASE("released: configuration", "[compatibility]") {
  const std::string text =
      "{current-context: c, contexts: [{name: c, context: {cluster: k, user: u, namespace: web}}],"
      " clusters: [{name: k, cluster: {server: 'https://k.example'}}],"
      " users: [{name: u, user: {token: t}}]}";
  test::TemporaryDirectory folder;
  const ConfigOptions options{.kubeconfig = folder.write("config", text),
                              .context = "c",
                              .namespace_ = "",
                              .environment = Environment(),
                              .service_account_directory = folder / "account",
                              .log = Logger()};
  CHECK(load_config(options).credentials.token == "t");
  const KubeconfigContext listed = list_contexts(options).at(0);
  CHECK((listed.name + listed.cluster + listed.user + listed.namespace_ == "ckuweb" &&
         listed.current));
  CHECK_THROWS_AS(in_cluster_config(options), ConfigError);
  CHECK(parse_kubeconfig(text, KubeconfigTextOptions{.context = "c",
                                                     .namespace_ = "db",
                                                     .allow_exec_plugins = false,
                                                     .allow_auth_providers = false,
                                                     .allow_file_references = false,
                                                     .log = Logger()})
            .namespace_ == "db");

  test::SocketLoop loop;
  const HttpServer unused(loop.loop(), std::make_shared<Echo>(""),
                          {.identity = test::CertificateAuthority().server()});
  // The provider answers by itself, so nothing is sent.
  const AuthProviderFactory provider = [](const AuthProviderContext& context,
                                          std::shared_ptr<RoundTripper> /*next*/) {
    context.log.debug("asked", {{"at", context.loop.now().time_since_epoch().count()}});
    CHECK(context.save);
    return std::make_shared<Echo>(context.settings.at("name"));
  };
  ClusterConfig config{
      .server = unused.url(),
      .namespace_ = "web",
      .tls = ServerTrust{.certificate_authority = PemSource{.data = "", .file = {}},
                         .server_name = "",
                         .insecure_skip_verify = true},
      .credentials = Credentials{.token = "",
                                 .token_file = {},
                                 .client_certificate = {},
                                 .client_key = {},
                                 .username = "",
                                 .password = "",
                                 .exec = std::nullopt,
                                 .auth_provider = AuthProviderConfig{.name = "own",
                                                                     .settings = {{"name", "own"}},
                                                                     .kubeconfig = {},
                                                                     .user = ""}},
      .impersonate = Impersonation{.user = "me", .uid = "1", .groups = {"g"}, .extra = {}},
      .proxy_url = "",
      .disable_compression = false,
      .disable_http2 = false,
      .auth_providers = {{"own", provider}},
      .environment = Environment()};
  const Middleware unchanged = [](std::shared_ptr<RoundTripper> next) { return next; };
  const Client client(loop.loop(), config, {.middleware = {unchanged}});
  CHECK(loop.run(client.send(RestRequest(HttpMethod::get, "/version"))).body == "ownGET/version");

  config.credentials = {.exec = ExecPlugin{.command = (folder / "missing").string(),
                                           .args = {"token"},
                                           .env = {{"A", "1"}},
                                           .api_version = "client.authentication.k8s.io/v1",
                                           .interactive_mode = InteractiveMode::never,
                                           .install_hint = "",
                                           .provide_cluster_info = false,
                                           .cluster_extension = "",
                                           .timeout = 1min}};
  static_assert(InteractiveMode::if_available != InteractiveMode::always);
  const std::shared_ptr<RoundTripper> way = connect(loop.loop(), config, Logger(nullptr));
  CHECK_THROWS_AS(loop.run(way->round_trip({.target = "/"})), CredentialError);
}

TEST_CASE("released: Pod streams", "[compatibility]") {
  test::SocketLoop loop;
  HttpServer server(loop.loop(), std::make_shared<test::Kubelet>());
  const auto serving = loop.spawn(server.run());
  const Client client(loop.loop(), make_transport(loop.loop(), {.server = server.url()}));
  const ObjectKey pod{"web", "blog"};

  CHECK(loop.run(read_pod_log(client, pod)) == "first\nsecond\n");
  PodLog log = loop.run(open_pod_log(client, pod,
                                     PodLogOptions{.container = "c",
                                                   .follow = false,
                                                   .previous = false,
                                                   .timestamps = false,
                                                   .since = 1s,
                                                   .since_time = {},
                                                   .tail_lines = 9,
                                                   .limit_bytes = PodLog::max_line_size,
                                                   .call = {}}));
  CHECK(loop.run(log.read_line()) == "first");
  CHECK(loop.run(log.read()).starts_with("s"));

  const CommandResult result = loop.run(run_in_pod(
      client, pod, {"exit", "3"},
      RunInPodOptions{.container = "c", .input = "", .timeout = 1min, .max_output_bytes = 99}));
  CHECK((result.exit_code == 3 && result.stdout_ + result.stderr_ == "leaving"));
  CHECK_THROWS_AS(loop.run(run_in_pod(client, pod, {"missing"})), PodStreamError);
  const ExecOptions terminal{
      .container = "c", .stdin_ = true, .stdout_ = true, .stderr_ = false, .tty = true, .call = {}};
  const std::unique_ptr<PodProcess> sizer = loop.run(exec_in_pod(client, pod, {"size"}, terminal));
  loop.run(sizer->resize(80, 24));
  const std::optional<ProcessOutput> output = loop.run(sizer->read());
  CHECK(output->stream == ProcessOutput::Stream::stdout_);
  CHECK_THAT(output->bytes, mentions("80"));
  const std::unique_ptr<PodProcess> attached = loop.run(attach_to_pod(client, pod, terminal));
  loop.run(attached->write("hi"));
  CHECK(attached->can_close_stdin());
  loop.run(attached->close_stdin());
  CHECK(loop.run(attached->wait()) == 0);

  const std::unique_ptr<PodConnection> connection = loop.run(connect_to_pod(client, pod, 7));
  loop.run(connection->write("!"));
  CHECK(loop.run(connection->read()) == "!");
  loop.run(connection->close());
  PortForwarder forwarder(
      client, pod, 7,
      PortForwardOptions{.local_address = "127.0.0.1", .local_port = 0, .call = {}});
  const auto forwarding = loop.spawn(forwarder.run());
  CHECK(forwarder.local_port() != 0);
}

}  // namespace compatibility::connections
