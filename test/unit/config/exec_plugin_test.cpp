#include <fcntl.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/object/json.hpp>

#include "base/descriptor.hpp"
#include "recording_transport.hpp"
#include "support/catch.hpp"
#include "support/eventually.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::exec_plugin_test {
namespace {

using namespace std::chrono_literals;

std::string answer(const std::string& status, const std::string& version = "v1") {
  return R"({"kind":"ExecCredential","apiVersion":"client.authentication.k8s.io/)" + version +
         R"(","status":{)" + status + "}}";
}

/// A plugin that counts its runs, does `script`, and prints the file "answer".
struct Plugin {
  test::TemporaryDirectory files;
  ExecPlugin plugin{.command = "login",
                    .env = {{"DIR", files.path()}},
                    .interactive_mode = InteractiveMode::never};
  ClusterConfig config{
      .server = "https://one",
      .environment = Environment{{"PATH", (files / "bin").string() + ":/usr/bin:/bin"}}};
  std::shared_ptr<test::RecordingTransport> transport =
      std::make_shared<test::RecordingTransport>();

  std::shared_ptr<RoundTripper> build(const Loop& loop, const std::string& script = {}) {
    const auto file = files.write(
        "bin/login", "#!/bin/sh\ncd \"$DIR\"\necho $$ >>runs\n" + script + "\ncat answer\n");
    std::filesystem::permissions(file, std::filesystem::perms::owner_all);
    files.write("runs", "");
    files.write("answer", answer(R"("token":"one")"));
    config.credentials.exec = plugin;
    return detail::credential_links(loop, config, Logger(nullptr), transport);
  }
  [[nodiscard]] auto runs() const {
    return std::ranges::count(test::read_file(files / "runs"), '\n');
  }
};

struct ManualPlugin : Plugin {
  ManualLoop manual;
  std::shared_ptr<RoundTripper> chain;

  void start(const std::string& script = {}) { chain = build(manual.loop(), script); }
  std::string send() { return manual.run(test::authorization_through(*chain)); }
};

TEST_CASE_METHOD(ManualPlugin, "a plugin's token serves until it expires", "[config]") {
  start();
  files.write("answer",
              answer(R"("token":"one","expirationTimestamp":"2025-01-01T02:00:00+01:00")"));
  CHECK(send() == "Bearer one");
  files.write("answer", answer(R"("token":"two","expirationTimestamp":"9999-12-31T23:59:59Z")"));
  manual.advance(59min);
  CHECK(send() == "Bearer one");
  manual.advance(1min);
  CHECK(send() == "Bearer two");
  CHECK(send() == "Bearer two");
  CHECK(runs() == 2);
}

TEST_CASE_METHOD(ManualPlugin, "a 401 is returned, and the next request gets a new token",
                 "[config]") {
  start();
  send();
  files.write("answer", answer(R"("token":"two")"));
  transport->status = 401;
  CHECK(manual.run(chain->round_trip({})).status == 401);
  transport->status = 200;
  CHECK(send() == "Bearer two");
  CHECK(runs() == 2);
}

TEST_CASE_METHOD(ManualPlugin, "a plugin's certificate goes to the transport", "[config]") {
  plugin.api_version = "client.authentication.k8s.io/v1beta1";
  start();
  files.write("answer", answer(R"("clientCertificateData":"c","clientKeyData":"k")", "v1beta1"));
  CHECK(send().empty());
  CHECK(transport->identity == TlsIdentity{"c", "k"});
}

TEST_CASE_METHOD(ManualPlugin,
                 "a plugin gets its arguments as they are, and the cluster if it asks",
                 "[config]") {
  plugin.args = {"a b", "$(touch made); *", ""};
  plugin.env["SHARED"] = "own";
  plugin.provide_cluster_info = true;
  plugin.cluster_extension = R"({"audience":"a"})";
  config.environment = Environment{{"PATH", (files / "bin").string() + ":/usr/bin:/bin"},
                                   {"SHARED", "parent"},
                                   {"INHERITED", "yes"}};
  config.tls = {.certificate_authority = {.file = files.write("ca", "ca")}, .server_name = "api"};
  start(R"(printf '[%s]' "$@" "$SHARED" "$INHERITED" "`cat`" >seen
           printf %s "$KUBERNETES_EXEC_INFO" >info)");
  send();
  CHECK(test::read_file(files / "seen") == "[a b][$(touch made); *][][own][yes][]");
  CHECK(parse_json(test::read_file(files / "info")) == parse_json(R"({
    "kind": "ExecCredential", "apiVersion": "client.authentication.k8s.io/v1",
    "spec": {"interactive": false, "cluster": {"server": "https://one", "tls-server-name": "api",
             "certificate-authority-data": "Y2E=", "config": {"audience": "a"}}}})"));
}

TEST_CASE_METHOD(ManualPlugin, "a static credential keeps the plugin from running", "[config]") {
  config.credentials =
      GENERATE(Credentials{.token = "t"}, Credentials{.username = "u"},
               Credentials{.client_certificate = {.data = "c"}, .client_key = {.data = "k"}});
  start();
  send();
  CHECK(runs() == 0);
}

TEST_CASE_METHOD(ManualPlugin, "a missing plugin is reported with its install hint", "[config]") {
  plugin.command = "absent-login";
  plugin.install_hint = "Install it with\n  brew install absent\n";
  start();
  CHECK_THROWS_WITH(send(), mentions("\"absent-login\"") && mentions("not in PATH") &&
                                mentions("Install it with brew install absent"));
}

TEST_CASE_METHOD(ManualPlugin, "a plugin's bad output is explained and never repeated",
                 "[config]") {
  start();
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "printed no ExecCredential"},
      {"s3cret", "printed no ExecCredential"},
      {R"({"status": "s3cret)", "not JSON"},
      {answer(R"("token":"s3cret")", "v1beta1"), "exec.apiVersion"},
      {answer(""), "neither a token nor"},
      {answer(R"("clientKeyData":"s3cret")"), "only one of"},
      {answer(R"("token":"s3cret\r\nX: y")"), "control character"},
      {answer(R"("token":"t","expirationTimestamp":"s3cret")"), "expirationTimestamp"},
      {answer(R"("clientCertificateData":"s3cret","clientKeyData":"mismatched")"), "the key"},
      {std::string((1U << 20U) + 1, ' '), "more than 1 MiB"}};
  for (const auto& each : cases) {
    files.write("answer", each.first);
    CHECK_THROWS_WITH(send(), mentions(each.second) && !mentions("s3cret"));
  }
  files.write("answer", answer(R"("token":"good")"));
  CHECK(send() == "Bearer good");
}

TEST_CASE_METHOD(ManualPlugin, "a plugin that fails gives no credential, whatever it printed",
                 "[config]") {
  start("cat answer; exit 3");
  CHECK_THROWS_AS(send(), CredentialError);
  CHECK_THROWS_WITH(send(), mentions("status 3"));
  start("kill -9 $$");
  CHECK_THROWS_WITH(send(), mentions("signal 9"));
}

TEST_CASE_METHOD(ManualPlugin, "what a plugin leaves running does not hold up its answer",
                 "[config]") {
  start("(while [ -e runs ]; do sleep 0.1; done) 2>/dev/null &");
  CHECK(send() == "Bearer one");
}

Task<> note_authorization(RoundTripper& chain, std::vector<std::string>& results) {
  try {
    std::string authorization = co_await test::authorization_through(chain);
    results.push_back(std::move(authorization));
  } catch (const CredentialError&) {
    results.emplace_back("failed");
  }
}

TEST_CASE_METHOD(Plugin, "requests that arrive together share one run, good or bad", "[config]") {
  const bool good = GENERATE(true, false);
  LoopThread thread;
  const auto chain = build(thread.loop(), good ? "sleep 0.2" : "sleep 0.2; exit 1");
  std::vector<std::string> results;
  thread.run(run_all(note_authorization(*chain, results), note_authorization(*chain, results),
                     note_authorization(*chain, results)));
  CHECK(results == std::vector<std::string>(3, good ? "Bearer one" : "failed"));
  CHECK(runs() == 1);
}

TEST_CASE_METHOD(Plugin, "a login that outlasts one request's deadline serves the next",
                 "[config]") {
  LoopThread thread;
  const auto chain = build(thread.loop(), "until [ -e go ]; do sleep 0.05; done");
  CHECK_THROWS_AS(thread.run(with_timeout(200ms, test::authorization_through(*chain))),
                  TimeoutError);
  files.write("go", "");
  CHECK(thread.run(test::authorization_through(*chain)) == "Bearer one");
  CHECK(runs() == 1);
}

TEST_CASE_METHOD(Plugin, "a hung plugin neither blocks shutdown nor outlives it", "[config]") {
  LoopThread thread;
  auto chain = build(thread.loop(), "trap '' TERM; touch hung; exec sleep 1000");
  std::vector<std::string> results;
  thread.spawn(note_authorization(*chain, results));
  REQUIRE(test::eventually([&] { return std::filesystem::exists(files / "hung"); }));
  thread.stop();
  chain.reset();
  CHECK(results.empty());
  CHECK(::kill(std::stoi(test::read_file(files / "runs")), 0) != 0);
}

TEST_CASE_METHOD(Plugin, "a plugin is ended at its time limit", "[config]") {
  plugin.timeout = 200ms;
  LoopThread thread;
  const auto chain = build(thread.loop(), "exec sleep 1000");
  CHECK_THROWS_WITH(thread.run(test::authorization_through(*chain)), mentions("within 0.2 s"));
}

/// Makes standard input a pseudo-terminal, or else /dev/null, while it lives.
class StandardInput {
 public:
  explicit StandardInput(bool terminal) {
    REQUIRE((::grantpt(keyboard_.get()) == 0 && ::unlockpt(keyboard_.get()) == 0));
    std::array<char, 128> name{"/dev/null"};
    if (terminal) REQUIRE(::ptsname_r(keyboard_.get(), name.data(), name.size()) == 0);
    const detail::Descriptor input(::open(name.data(), O_RDONLY | O_NOCTTY));
    REQUIRE(::dup2(input.get(), STDIN_FILENO) == STDIN_FILENO);
    REQUIRE(::write(keyboard_.get(), "1234\n", 5) == 5);
  }
  StandardInput(const StandardInput&) = delete;
  StandardInput& operator=(const StandardInput&) = delete;
  ~StandardInput() { ::dup2(original_.get(), STDIN_FILENO); }

 private:
  detail::Descriptor original_{::dup(STDIN_FILENO)};
  detail::Descriptor keyboard_{::posix_openpt(O_RDWR | O_NOCTTY)};
};

TEST_CASE_METHOD(ManualPlugin,
                 "a plugin reads standard input only if that is a terminal and it may",
                 "[config]") {
  const bool terminal = GENERATE(true, false);
  plugin.interactive_mode =
      GENERATE(InteractiveMode::never, InteractiveMode::if_available, InteractiveMode::always);
  const StandardInput input(terminal);
  start(R"(read -r code; printf %s "$code $KUBERNETES_EXEC_INFO" >seen)");
  if (plugin.interactive_mode == InteractiveMode::always && !terminal) {
    CHECK_THROWS_WITH(send(), mentions("no terminal"));
    return;
  }
  send();
  const bool interactive = terminal && plugin.interactive_mode != InteractiveMode::never;
  const std::string seen = test::read_file(files / "seen");
  CHECK(seen.starts_with("1234") == interactive);
  CHECK_THAT(seen, mentions(interactive ? R"({"interactive":true})" : R"({"interactive":false})"));
}

}  // namespace
}  // namespace kubeloop::exec_plugin_test
