#include <fmt/core.h>

#include <atomic>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/http/server.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/object/yaml.hpp>

#include "base/base64.hpp"
#include "config/header_links.hpp"
#include "config/kubeconfig_edit.hpp"
#include "recording_transport.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/eventually.hpp"
#include "support/recorded_log.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::oidc_test {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

std::string id_token(std::chrono::seconds valid_for) {
  const auto expiry = std::chrono::system_clock::now().time_since_epoch() + valid_for;
  std::string claims = detail::encode_base64(fmt::format(R"({{"exp":{}}})", expiry / 1s));
  std::erase(claims, '=');
  return "header." + claims + ".signature";
}

/// Like most real providers, it accepts each refresh token once.
struct Provider final : RoundTripper {
  Task<HttpResponse> round_trip(HttpRequest request) override {
    if (request.target == "/realm/.well-known/openid-configuration") {
      HttpResponse moved = reply(302, "");
      moved.headers.set("Location", "../../moved");
      co_return moved;
    }
    if (request.target == "/moved") {
      co_return reply(200, fmt::format(R"({{"token_endpoint":"{}/token?tenant=a"}})", url));
    }
    if (request.target == "/elsewhere") ++followed;
    if (moves_token_endpoint) {
      HttpResponse moved = reply(307, "");
      moved.headers.set("Location", url + "/elsewhere");
      co_return moved;
    }
    const std::string grant =
        fmt::format("grant_type=refresh_token&refresh_token=s3cret%2B{}", refreshes.load());
    const bool known =
        wants_form ? request.body == grant + "&client_id=cli&client_secret=a%26b"
                   : request.body == grant && request.headers.get("Authorization") ==
                                                  detail::basic_authorization("cli", "a%26b");
    if (request.target != "/token?tenant=a" || !known) {
      co_return reply(400, R"({"error":"invalid_grant","error_description":"s3cret+0 is spent"})");
    }
    const int number = ++refreshes;
    co_await sleep_for(100ms);
    co_return reply(
        200, fmt::format(R"({{"id_token":"{}","refresh_token":"s3cret+{}"}})", issued, number));
  }
  static HttpResponse reply(int status, std::string body) {
    return {.status = status, .body = make_body(std::move(body))};
  }

  std::string url;
  std::string issued = id_token(1h);
  bool wants_form = false;
  bool moves_token_endpoint = false;
  std::atomic<int> refreshes = 0;
  std::atomic<int> followed = 0;
};

struct Login {
  test::TemporaryDirectory files;
  test::RecordedLog log;
  test::CertificateAuthority authority;
  std::shared_ptr<Provider> provider = std::make_shared<Provider>();
  LoopThread thread;
  HttpServer server{thread.loop(), provider, {.identity = authority.server()}};

  Login() {
    provider->url = server.url();
    thread.spawn(server.run());
  }
  Login(const Login&) = delete;
  Login& operator=(const Login&) = delete;
  ~Login() { thread.stop(); }

  [[nodiscard]] std::string kubeconfig(const std::string& token, int refreshes = 0) const {
    return fmt::format(R"(# Mind this comment.
current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{server: 'https://one'}}}}]
users:
- name: u
  user:
    auth-provider:
      name: oidc
      config:
        idp-issuer-url: {}/realm/
        idp-certificate-authority-data: {}
        client-id: cli
        client-secret: a&b
        id-token: {}  # and this
        refresh-token: 's3cret+{}'
)",
                       server.url(), detail::encode_base64(authority.pem()), token, refreshes);
  }
  [[nodiscard]] std::shared_ptr<RoundTripper> open(const Loop& loop) const {
    return detail::credential_links(
        loop, load_config({.kubeconfig = files / "config", .environment = Environment()}),
        log.logger(), std::make_shared<test::RecordingTransport>());
  }
  [[nodiscard]] std::shared_ptr<RoundTripper> open() const { return open(thread.loop()); }
  std::string send(const std::shared_ptr<RoundTripper>& chain) {
    return thread.run(test::authorization_through(*chain));
  }
};

Task<> note_authorization(RoundTripper& chain, std::string& result) {
  result = co_await test::authorization_through(chain);
}

TEST_CASE_METHOD(Login, "a valid ID token is used as it is", "[config]") {
  const std::string token = id_token(2h);
  files.write("config", kubeconfig(token));
  CHECK(send(open()) == "Bearer " + token);
  CHECK(provider->refreshes == 0);
}

TEST_CASE_METHOD(Login, "an ID token near its end is renewed, and only the tokens change on disk",
                 "[config]") {
  provider->wants_form = GENERATE(false, true);
  const auto real = files.write("dotfiles/kube", kubeconfig(id_token(5s)));
  const auto mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::permissions(real, mode);
  fs::create_symlink("dotfiles/kube", files / "config");

  const auto chain = open();
  CHECK(send(chain) == "Bearer " + provider->issued);
  send(chain);
  CHECK(provider->refreshes == 1);
  CHECK(test::read_file(real) == kubeconfig(provider->issued, 1));
  CHECK(fs::is_symlink(files / "config"));
  CHECK(fs::status(real).permissions() == mode);
  CHECK(std::distance(fs::recursive_directory_iterator(files.path()), {}) == 3);
}

TEST_CASE_METHOD(Login, "a refresh token follows no redirect", "[config]") {
  provider->moves_token_endpoint = true;
  files.write("config", kubeconfig(id_token(-1h)));
  CHECK_THROWS_WITH(send(open()), mentions("HTTP status 307") && !mentions("s3cret"));
  CHECK(provider->followed == 0);
}

TEST_CASE_METHOD(Login, "clients that share a kubeconfig spend its refresh token once",
                 "[config]") {
  files.write("config", kubeconfig("not-a-jwt"));
  const auto one = open();
  const auto other = open();
  std::vector<std::string> sent(3);
  thread.run(run_all(note_authorization(*one, sent[0]), note_authorization(*one, sent[1]),
                     note_authorization(*other, sent[2])));
  CHECK(sent == std::vector<std::string>(3, "Bearer " + provider->issued));
  CHECK(provider->refreshes == 1);
}

TEST_CASE_METHOD(Login, "shutting down in the middle of a renewal does not lose the new tokens",
                 "[config]") {
  files.write("config", kubeconfig(id_token(-1h)));
  LoopThread client;
  const auto chain = open(client.loop());
  std::string sent;
  client.spawn(note_authorization(*chain, sent));
  REQUIRE(test::eventually([&] { return provider->refreshes == 1; }));
  client.stop();
  CHECK(test::read_file(files / "config") == kubeconfig(provider->issued, 1));
}

TEST_CASE_METHOD(Login, "with a read-only kubeconfig, renewed tokens serve from memory",
                 "[config]") {
  provider->issued = id_token(1s);
  const std::string before = kubeconfig(id_token(-1h));
  fs::permissions(files.write("config", before), fs::perms::owner_read);
  const auto chain = open();
  CHECK(send(chain) == "Bearer " + provider->issued);
  send(chain);
  CHECK(provider->refreshes == 2);
  CHECK(test::read_file(files / "config") == before);
  CHECK_THAT(log.text(), mentions("cannot save") && !mentions("s3cret"));
}

TEST_CASE_METHOD(Login, "a refused renewal says to log in again, and a new login is then found",
                 "[config]") {
  files.write("config", kubeconfig(id_token(-1h), 9));
  const auto chain = open();
  CHECK_THROWS_AS(send(chain), CredentialError);
  CHECK_THROWS_WITH(send(chain), mentions("(invalid_grant). Log in again") && !mentions("s3cret"));
  const std::string token = id_token(2h);
  files.write("config", kubeconfig(token));
  CHECK(send(chain) == "Bearer " + token);
}

TEST_CASE_METHOD(Login, "an answer with no ID token fails, and its refresh token is kept",
                 "[config]") {
  provider->issued.clear();
  files.write("config", kubeconfig("old"));
  CHECK_THROWS_WITH(send(open()), mentions("no id_token"));
  CHECK(test::read_file(files / "config") == kubeconfig("old", 1));
}

TEST_CASE_METHOD(Login, "an identity provider that cannot be verified gets no refresh token",
                 "[config]") {
  std::string text = kubeconfig("old");
  text.insert(text.find("idp-certificate-authority-data"), "# ");
  files.write("config", text);
  CHECK_THROWS_AS(send(open()), CredentialError);
  CHECK(provider->refreshes == 0);
}

TEST_CASE("a setting is changed or added in place, in any style", "[config]") {
  const std::string head = "users:\n- name: u\n  user:\n    auth-provider:\n      config:\n";
  const std::string json = R"({"users":[{"name":"u","user":{"auth-provider":{"config":{)";
  const std::string aliases = "users: [{name: v, user: &a {auth-provider: {config: {id: ";
  const std::string twin = "- {name: v, user: {auth-provider: {config: {id: old}}}}\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {head + "        id: \"old\" # old\n", head + "        id: \"new\" # old\n"},
      {head + "        id: >-\n          old\n", head + "        id: >-\n          new\n"},
      {head + "        id: ''\n", head + "        id: \"new\"\n"},
      {head + "        id:\n        a: b\n", head + "        id: \"new\"\n        a: b\n"},
      {"\xef\xbb\xbf" + head + "        a: b\r\n",
       "\xef\xbb\xbf" + head + "        id: \"new\"\r\n        a: b\r\n"},
      {json + R"("a":"b"}}}}]})", json + R"("id": "new", "a":"b"}}}}]})"},
      {head + "        id: old\n" + twin, head + "        id: new\n" + twin},
      {aliases + "old}}}}, {name: u, user: *a}]", aliases + "new}}}}, {name: u, user: *a}]"},
  };
  for (const auto& each : cases) {
    CHECK(detail::with_provider_settings(each.first, "u", {{"id", "new"}}) == each.second);
  }
}

TEST_CASE("a saved setting stays text, and nothing else in the file is lost", "[config]") {
  const std::string value = GENERATE("true", "a\nexec: {command: x}", "it's \"#\" \\", "");
  const std::string config = GENERATE("{id: old}", "{}", "null");
  const std::string text =
      "later: [1, {a: 'yes'}]\nusers: [{name: u, user: {auth-provider: {config: " + config +
      "}}}]\n";
  Json wanted = parse_yaml(text);
  wanted.at_pointer("/users/0/user/auth-provider/config").emplace_object()["id"] = value;
  CHECK(parse_yaml(detail::with_provider_settings(text, "u", {{"id", value}})) == wanted);
  CHECK_THROWS_AS(detail::with_provider_settings(text, "gone", {{"id", value}}), ConfigError);
}

}  // namespace
}  // namespace kubeloop::oidc_test
