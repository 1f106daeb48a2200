// Replicas keep their certificates on the fake server, in virtual time and with real keys.
#include "webhook/certificate_keeper.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <deque>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/http/transport.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/manager/manifests.hpp>
#include <kubeloop/operator.hpp>
#include <list>
#include <set>

#include "base/base64.hpp"
#include "manager/manager_core.hpp"
#include "object/lookup.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/recorded_log.hpp"
#include "support/seeds.hpp"
#include "support/socket_loop.hpp"
#include "support/unreliable_link.hpp"

namespace kubeloop::certificate_keeper_test {
namespace {

using namespace std::chrono_literals;

struct KnotSpec {
  std::int32_t turns{};
};
KUBELOOP_FIELDS(KnotSpec, turns)
struct Knot {
  ObjectMeta metadata{};
  KnotSpec spec{};
};
struct KnotV2 {
  ObjectMeta metadata{};
  KnotSpec spec{};
};
KUBELOOP_RESOURCE(Knot, "example.com", "v1", "knots", .storage())
KUBELOOP_RESOURCE(KnotV2, "example.com", "v2", "knots", .kind("Knot"))

constexpr const char* host = "knots-webhook.default.svc";
constexpr const char* secret_name = "knots-webhook-own-ca";
/// So a successor settles in 50 s, and a stranger stays for 200 s.
constexpr Duration lifetime = 10min;

ApiResource secrets() { return {"", "v1", "Secret", "secrets"}; }

void add_webhooks(Manager& manager) {
  const auto allow = [](const Knot&, Admission&) { return Verdict::allow(); };
  manager.add_validator<Knot>({.on_create = allow}, {.name = "one"});
  manager.add_validator<Knot>({.on_create = allow}, {.name = "other"});
  const auto copy = [](const auto& from, auto& to, WebhookContext&) { to.spec = from.spec; };
  manager.add_conversion<Knot, KnotV2>(copy, copy);
}

std::vector<DynamicObject> printed(const Manager& manager) {
  return manifests_for(manager, {.image = "knots", .namespace_ = "default"});
}

/// The Secret, the configuration and the CRD, as printed, in place of whatever is there.
Task<> replace_objects(Client client, const Manager& manager, std::set<std::string> kinds) {
  const std::vector<DynamicObject> objects = printed(manager);
  std::vector<detail::BundleHolder> places =
      bundle_holders(detail::WebhookNames{"knots", "default"}, manager.detail_core().webhooks);
  places.push_back({secrets(), secret_name});
  for (const auto& [resource, name] : places) {
    if (!kinds.empty() && !kinds.contains(resource.kind)) continue;
    DynamicObject object = *std::ranges::find(objects, resource.kind, &DynamicObject::kind);
    const auto all = client.dynamic(resource, object.metadata.namespace_);
    if (const auto stored = co_await all.find(name)) {
      object.metadata.resource_version = stored->metadata.resource_version;
      co_await all.update(object);
    } else {
      co_await all.create(object);
    }
  }
}

/// When OpenSSL finds that certificate good for the Service, by one bundle. Perhaps never.
detail::Validity accepted_during(const std::string& certificate, const std::string& bundle) {
  const auto read = [](const std::string& pem) {
    const std::shared_ptr<BIO> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                    &BIO_free);
    std::vector<std::shared_ptr<X509>> all;
    while (X509* next = PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)) {
      all.emplace_back(next, &X509_free);
    }
    return all;
  };
  const std::shared_ptr<X509_STORE> roots(X509_STORE_new(), &X509_STORE_free);
  for (const auto& root : read(bundle)) X509_STORE_add_cert(roots.get(), root.get());
  const std::shared_ptr<X509> leaf = read(certificate).at(0);
  const std::shared_ptr<X509_STORE_CTX> check(X509_STORE_CTX_new(), &X509_STORE_CTX_free);
  X509_STORE_CTX_init(check.get(), roots.get(), leaf.get(), nullptr);
  X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_SERVER);
  X509_STORE_CTX_set_flags(check.get(), X509_V_FLAG_NO_CHECK_TIME);
  X509_VERIFY_PARAM_set1_host(X509_STORE_CTX_get0_param(check.get()), host, 0);
  if (X509_verify_cert(check.get()) != 1) return {};
  const auto time_of = [](const ASN1_TIME* time) {
    std::tm parts{};
    ASN1_TIME_to_tm(time, &parts);
    return Time::from_unix(::timegm(&parts));
  };
  const X509* root = sk_X509_value(X509_STORE_CTX_get0_chain(check.get()), 1);
  return {std::max(time_of(X509_get0_notBefore(leaf.get())), time_of(X509_get0_notBefore(root))),
          std::min(time_of(X509_get0_notAfter(leaf.get())), time_of(X509_get0_notAfter(root)))};
}

/// The way to one API server, which is slow by turns and tells its own time.
class DatedServer final : public RoundTripper {
 public:
  DatedServer(Loop loop, std::shared_ptr<RoundTripper> server, Duration ahead)
      : loop_(std::move(loop)), server_(std::move(server)), ahead_(ahead) {}

  Task<HttpResponse> round_trip(HttpRequest request) override {
    co_await sleep_for(loop_.jitter(1ms, 50));
    HttpResponse response = co_await server_->round_trip(std::move(request));
    const std::time_t now = Time(loop_.wall_time() + ahead_).unix_seconds();
    std::tm parts{};
    std::array<char, 40> date{};
    std::strftime(date.data(), date.size(), "%a, %d %b %Y %H:%M:%S GMT", ::gmtime_r(&now, &parts));
    response.headers.set("Date", date.data());
    co_return response;
  }

 private:
  Loop loop_;
  std::shared_ptr<RoundTripper> server_;
  Duration ahead_;
};

struct Replica {
  std::shared_ptr<test::UnreliableLink> link;
  std::unique_ptr<detail::CertificateKeeper> keeper;
  TaskHandle task;
  std::string certificate;
  int certificates = 0;
  /// A Service is slow to drop a Pod, so from then on it gets requests whatever it says.
  bool was_ready = false;

  [[nodiscard]] std::string trouble() const {
    try {
      keeper->readiness_check()();
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  }
};

/// An installation, whose API server calls every replica that has been ready four times a second.
/// It goes by the bundles of half a second ago.
class Site {
 public:
  explicit Site(std::uint64_t seed = 1, Duration server_ahead = {})
      : loop({.seed = seed}), server_ahead_(server_ahead) {
    add_webhooks(manager);
    server_->on_change([this](const fake::StoredChange& change) { note(change); });
    replace({});
  }
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site() { loop.stop(); }

  /// `skew` is how far its API server's clock is from that of the one that calls the webhooks.
  Replica& start(Duration skew = {}) {
    Replica& replica = replicas.emplace_back();
    replica.link = std::make_shared<test::UnreliableLink>(
        std::make_shared<DatedServer>(loop.loop(), server_, server_ahead_ + skew));
    replica.keeper = std::make_unique<detail::CertificateKeeper>(
        Client(loop.loop(), replica.link, {.field_manager = "knots", .log = log.logger()}),
        manager.detail_core().webhooks,
        detail::CertificateKeeperOptions{
            .operator_name = "knots", .authority_lifetime = lifetime, .log = log.logger()});
    replica.task = loop.spawn(replica.keeper->run([&replica](const TlsIdentity& identity) {
      replica.certificate = identity.certificate_pem;
      ++replica.certificates;
    }));
    return replica;
  }

  void crash_oldest() {
    replicas.front().task.cancel();
    loop.run_until_idle();
    REQUIRE(replicas.front().task.done());
    replicas.pop_front();
  }

  /// No kind means all.
  void replace(std::set<std::string> kinds) {
    loop.run(replace_objects(admin, manager, std::move(kinds)));
  }
  void set_in_secret(const char* key, const std::string& text) {
    Json patch;
    lookup::make(patch, "data")[key] = detail::encode_base64(text);
    loop.run(admin.dynamic(secrets(), "default").patch(secret_name, Patch::merge(patch)));
  }
  void delete_secret() { loop.run(admin.dynamic(secrets(), "default").remove(secret_name)); }
  void patch_configuration(const Patch& patch) {
    const detail::BundleHolder holder =
        bundle_holders(detail::WebhookNames{"knots", "default"}, manager.detail_core().webhooks)[0];
    loop.run(admin.dynamic(holder.resource).patch(holder.name, patch));
  }

  /// Gives how many calls failed.
  int run_for(Duration time) {
    int failed = 0;
    for (const TimePoint end = loop.loop().after(time); loop.loop().now() < end;) {
      loop.advance(250ms);
      while (history_.size() > 1 && history_[1].first <= loop.loop().now() - 500ms) {
        history_.pop_front();
      }
      for (Replica& replica : replicas) {
        replica.was_ready = replica.was_ready || replica.trouble().empty();
        if (!replica.was_ready) continue;
        ++calls;
        if (!is_accepted(replica.certificate)) ++failed;
      }
    }
    return failed;
  }

  [[nodiscard]] bool all_are_ready() const {
    return std::ranges::all_of(replicas, [](const Replica& one) { return one.trouble().empty(); });
  }

  ManualLoop loop;
  test::RecordedLog log;
  Manager manager{{.name = "knots", .webhooks = {.own_certificate = true}}};
  std::list<Replica> replicas;
  /// Each `caBundle` by its place, and the Secret's entries. All are decoded.
  std::map<std::string, std::string> bundles, secret;
  /// All that the Secret has ever held.
  std::set<std::string> authorities;
  int writes = 0;
  int calls = 0;

 private:
  static std::string decoded(std::string_view text) { return detail::decode_base64(text).value(); }

  void note(const fake::StoredChange& change) {
    if (change.manager == "knots") ++writes;
    const Json& object = change.after == nullptr ? nothing_ : *change.after;
    if (change.resource.kind == "Secret") {
      for (const char* key : {"ca.crt", "ca.key"}) {
        secret[key] = decoded(lookup::text(object, "data", key));
      }
      for (std::string& pem : detail::certificates_in(secret["ca.crt"])) {
        authorities.insert(std::move(pem));
      }
      return;
    }
    const auto note_webhook = [this](std::string_view name, const Json& webhook) {
      bundles[std::string(name)] = decoded(lookup::text(webhook, "clientConfig", "caBundle"));
    };
    for (const Json& webhook : lookup::items(object, "webhooks")) {
      note_webhook(lookup::text(webhook, "name"), webhook);
    }
    if (lookup::has(object, "spec", "conversion")) {
      note_webhook("conversion", lookup::at(object, "spec", "conversion", "webhook"));
    }
    std::set<std::string> distinct;
    for (const auto& [place, bundle] : bundles) distinct.insert(bundle);
    history_.emplace_back(loop.loop().now(), std::move(distinct));
  }

  bool is_accepted(const std::string& certificate) {
    return std::ranges::all_of(history_.front().second, [&](const std::string& bundle) {
      const auto [verdict, is_new] = verdicts_.try_emplace(certificate + bundle);
      if (is_new) verdict->second = accepted_during(certificate, bundle);
      return verdict->second.covers(loop.loop().wall_time() + server_ahead_);
    });
  }

  Json nothing_;
  Duration server_ahead_;
  std::deque<std::pair<TimePoint, std::set<std::string>>> history_;
  std::map<std::string, detail::Validity> verdicts_;
  std::shared_ptr<fake::ApiServer> server_ = std::make_shared<fake::ApiServer>(loop.loop());
  Client admin{loop.loop(), server_, {.field_manager = "admin"}};
};

HttpResponse refusal(int code, const std::string& message) {
  const Json status = JsonObject{{"kind", "Status"},
                                 {"apiVersion", "v1"},
                                 {"status", "Failure"},
                                 {"code", code},
                                 {"message", message}};
  HttpResponse response{.status = code, .body = make_body(write_json(status))};
  response.headers.set("Content-Type", "application/json");
  return response;
}

TEST_CASE("racing replicas agree on one CA, and renew it with no failed call", "[certificates]") {
  // The replicas' own clocks are wrong by more than any certificate lasts.
  const Duration server_ahead = GENERATE(-std::chrono::days(400), std::chrono::days(400));
  Site site(1, server_ahead);
  const Replica& first = site.start(20s);
  site.start(-20s);
  CHECK(first.trouble() == "there is no certificate yet");
  CHECK(site.run_for(3s) == 0);
  CHECK(site.all_are_ready());
  CHECK(site.authorities.size() == 1);
  CHECK(site.bundles.size() == 3);
  CHECK(site.writes == 3);

  CHECK(site.run_for(4min) == 0);
  CHECK(site.writes == 3);
  CHECK(first.certificates == 3);

  CHECK(site.run_for(8min) == 0);
  CHECK(site.authorities.size() == 3);
  CHECK(site.calls > 5000);
  CHECK(site.log.text(LogLevel::warning).empty());
}

int random_below(const Site& site, unsigned limit) {
  return static_cast<int>(site.loop.loop().random() % limit);
}

void start_with_skew(Site& site) { site.start(std::chrono::seconds(random_below(site, 41) - 20)); }

/// Faults 0 to 3 leave the Secret alone, and 4 to 7 ruin it.
void inflict(Site& site, int fault) {
  test::UnreliableLink& link = *site.replicas.back().link;
  if (fault == 0) link.replies_to_lose = 2;
  link.cut = fault == 1;
  if (fault == 2) {
    site.replace({random_below(site, 2) == 0 ? "CustomResourceDefinition"
                                             : "ValidatingWebhookConfiguration"});
    // Nothing can save the calls that come before the CA is back.
    site.run_for(3s);
  }
  if (fault == 4) site.delete_secret();
  if (fault == 5) site.replace({"Secret"});
  if (fault == 6) site.set_in_secret("ca.key", site.secret["ca.key"].substr(0, 100));
  if (fault == 7) site.set_in_secret("ca.crt", "not a certificate");
  if (fault == 3 || (fault > 3 && random_below(site, 2) == 0)) {
    // Perhaps between two of the writes that mend it.
    site.loop.advance(std::chrono::milliseconds(random_below(site, 200)));
    site.crash_oldest();
    start_with_skew(site);
  }
}

TEST_CASE("no call fails through crashes, lost replies, cuts and a ruined Secret",
          "[certificates]") {
  for (int seed = 1; seed <= test::asked_seeds().value_or(1); ++seed) {
    Site site(static_cast<std::uint64_t>(seed), 1h);
    start_with_skew(site);
    start_with_skew(site);
    for (int step = 0; step < 40; ++step) {
      // Left alone at first, the Secret lives to be renewed.
      const int fault = random_below(site, step < 20 ? 4 : 8);
      CAPTURE(seed, step, fault);
      inflict(site, fault);
      REQUIRE(site.run_for(std::chrono::seconds(15 + random_below(site, 30))) == 0);
      site.replicas.back().link->cut = false;
      REQUIRE(site.run_for(15s) == 0);
      REQUIRE(site.all_are_ready());
    }
    CHECK(site.authorities.size() > 3);
  }
}

TEST_CASE("deleting the Secret ends the trust in its CA, with no failed call", "[certificates]") {
  Site site;
  site.start();
  site.start();
  site.run_for(3s);
  const std::string first = site.secret.at("ca.crt");
  site.delete_secret();
  CHECK(site.run_for(4s) == 0);
  CHECK(site.secret.at("ca.crt").empty());
  CHECK(site.run_for(250s) == 0);
  CHECK(site.secret.at("ca.crt") != first);
  for (const auto& [place, bundle] : site.bundles) CHECK(bundle == site.secret.at("ca.crt"));
}

TEST_CASE("calls fail while a bundle is empty, until a replica can reach the server again",
          "[certificates]") {
  Site site;
  Replica& replica = site.start();
  site.run_for(3s);
  replica.link->cut = true;
  site.replace({"CustomResourceDefinition"});
  CHECK(site.run_for(5s) > 15);
  replica.link->cut = false;
  site.run_for(15s);
  CHECK(site.run_for(5s) == 0);
}

TEST_CASE("a replica that cannot have itself trusted is not ready, and says why",
          "[certificates]") {
  Site site;
  const bool by_cert_manager = GENERATE(false, true);
  Replica& replica = site.start();
  if (by_cert_manager) {
    site.patch_configuration(Patch::merge(
        parse_json(R"({"metadata":{"annotations":{"cert-manager.io/inject-ca-from":"a/b"}}})")));
  } else {
    replica.link->intercept = [](const HttpRequest& request) -> std::optional<HttpResponse> {
      if (request.method != HttpMethod::patch || !request.target.starts_with("/apis/adm"))
        return {};
      return refusal(403, "it may not");
    };
  }
  site.run_for(1min);
  CHECK(replica.trouble() ==
        "ValidatingWebhookConfiguration knots.default does not trust the certificate");
  const std::string warnings = site.log.text(LogLevel::warning);
  CHECK_THAT(warnings, mentions(by_cert_manager ? "has cert-manager write" : "it may not"));
  CHECK(std::ranges::count(warnings, '\n') == 1);

  replica.link->intercept = nullptr;
  site.replace({"ValidatingWebhookConfiguration"});
  CHECK(site.run_for(3s) == 0);
  CHECK(replica.was_ready);
}

TEST_CASE("an earlier CA stays for the old Pods, and another's webhook is left alone",
          "[certificates]") {
  Site site;
  const test::CertificateAuthority earlier;
  const JsonObject elsewhere{
      {"op", "add"}, {"path", "/webhooks/1/clientConfig/service/namespace"}, {"value", "other"}};
  const JsonObject trust{{"op", "add"},
                         {"path", "/webhooks/0/clientConfig/caBundle"},
                         {"value", detail::encode_base64(earlier.pem() + "-----BEGIN CERT")}};
  site.patch_configuration(Patch::json(JsonArray{elsewhere, trust}));
  site.start();
  site.run_for(1min);
  CHECK(site.all_are_ready());
  const std::string& own = site.secret.at("ca.crt");
  std::multiset<std::string> bundles;
  for (const auto& [place, bundle] : site.bundles) bundles.insert(bundle);
  CHECK(bundles == std::multiset<std::string>{"", own, earlier.pem() + own});
}

TEST_CASE("a program that undoes every write is not raced", "[certificates]") {
  Site site;
  site.start();
  for (int tenth = 0; tenth < 300; ++tenth) {
    site.loop.advance(100ms);
    if (site.bundles.begin()->second.empty()) continue;
    site.replace({"CustomResourceDefinition"});
  }
  CHECK(site.writes > 5);
  CHECK(site.writes < 20);
}

TEST_CASE("a refusal that repeats the Secret puts no key in the log", "[certificates]") {
  Site site;
  const int code = GENERATE(400, 403, 422, 500);
  std::vector<std::string> keys;
  site.start().link->intercept = [&](const HttpRequest& request) -> std::optional<HttpResponse> {
    if (request.method != HttpMethod::patch) return {};
    const std::string sent(lookup::text(parse_json(request.body), "data", "ca.key"));
    const std::string pem = detail::decode_base64(sent).value();
    keys.push_back(sent.substr(100, 30));
    keys.push_back(pem.substr(100, 30));
    return refusal(code, "no to " + request.body + " and " + pem);
  };
  site.run_for(1s);
  const std::string log = site.log.text() + site.replicas.front().trouble();
  CHECK_THAT(log, mentions("cannot keep the webhooks' CA in the Secret knots-webhook-own-ca"));
  REQUIRE_FALSE(keys.empty());
  for (const std::string& key : keys) CHECK_THAT(log, !mentions(key));
}

TEST_CASE("only an intact root with its own key counts as a CA", "[certificates]") {
  const test::CertificateAuthority one;
  const test::CertificateAuthority other;
  const test::CertificateAuthority below = one.intermediate();
  const TlsIdentity leaf = one.server();
  const auto flipped = [](std::string pem, std::size_t at) {
    pem[at] = pem[at] == 'A' ? 'B' : 'A';
    return pem;
  };
  std::string locked = one.key_pem();
  locked.insert(locked.find('\n') + 1,
                "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC," + std::string(32, '0') + "\n\n");
  const auto count = [](const std::string& certificates, const std::string& keys) {
    return detail::authorities_in(certificates, keys).size();
  };
  CHECK(count(one.pem() + other.pem(), other.key_pem() + one.key_pem()) == 2);
  CHECK(count(one.pem() + other.pem().substr(0, 200), one.key_pem() + other.key_pem()) == 1);
  CHECK(count("", "") == 0);
  CHECK(count(one.pem(), std::string(1000, '\n') + one.key_pem()) == 1);
  CHECK(count(one.pem(), std::string(17'000, '\n') + one.key_pem()) == 0);
  CHECK(count(one.pem(), other.key_pem()) == 0);
  CHECK(count(one.pem(), locked) == 0);
  CHECK(count(one.pem(), flipped(one.key_pem(), 85)) == 0);
  CHECK(count(flipped(one.pem(), 130), one.key_pem()) == 0);
  CHECK(count(below.pem(), below.key_pem()) == 0);
  CHECK(count(leaf.certificate_pem, leaf.key_pem) == 0);
}

TEST_CASE("a standby whose cache never syncs serves under its own certificate", "[certificates]") {
  struct Knots : Reconciler<Knot> {
    Task<Result> reconcile(const Knot& /*knot*/, Context& /*context*/) override {
      co_return Result::done();
    }
  };
  test::SocketLoop loop;
  const test::RecordedLog log;
  Manager manager({.name = "knots",
                   .leader_elect = true,
                   .webhooks = {.address = "127.0.0.1:0", .own_certificate = true},
                   .log = log.logger()});
  add_webhooks(manager);
  const auto server = std::make_shared<fake::ApiServer>(loop.loop());
  const Client admin(loop.loop(), server);
  {
    Manager installer({.name = "knots", .webhooks = {.own_certificate = true}});
    add_webhooks(installer);
    loop.run(replace_objects(admin, installer, {}));
  }
  manager.add<Knots>();
  auto link = std::make_shared<test::UnreliableLink>(server);
  link->intercept = [](const HttpRequest& request) -> std::optional<HttpResponse> {
    if (!request.target.starts_with("/apis/example.com")) return {};
    return refusal(500, "the conversion failed");
  };
  const auto running = loop.spawn(manager.run([&link](const Loop&) { return link; }));
  const auto readiness = [&] { return manager.detail_core().readiness.answer("/readyz/webhooks"); };
  loop.run_until([&] { return readiness().status == 500; });
  loop.run_until([&] { return readiness().status == 200; });

  const std::string text = log.text();
  CHECK_THAT(text, !mentions("started"));
  const std::size_t url = text.find("https://");
  const Json secret = to_json(loop.run(admin.dynamic(secrets(), "default").get(secret_name)));
  const auto caller = make_transport(
      loop.loop(),
      {.server = text.substr(url, text.find('\n', url) - url),
       .tls = {.ca_pem = detail::decode_base64(lookup::text(secret, "data", "ca.crt")).value(),
               .server_name = host}});
  CHECK(loop.run(caller->round_trip({.target = "/nowhere"})).status == 404);
  CHECK_THAT(manager.metrics().text(), mentions("kubeloop_webhook_ca_expiry_timestamp_seconds 1"));
}

TEST_CASE("an operator's own CA has a Secret that cert-manager does not write", "[certificates]") {
  Manager manager({.name = "knots", .webhooks = {.certificate_folder = "/tls"}});
  add_webhooks(manager);
  std::set<std::string> theirs;
  for (const DynamicObject& object : printed(manager)) {
    if (const Json* name = object.find({"spec", "secretName"})) theirs.emplace(lookup::text(*name));
  }
  CHECK(theirs.size() == 2);
  CHECK_FALSE(theirs.contains(detail::WebhookNames{"knots", "default"}.secret()));
}

TEST_CASE("a webhook for CRDs does not stand between the operator and its own", "[certificates]") {
  Manager manager({.name = "knots", .webhooks = {.own_certificate = true}});
  add_webhooks(manager);
  manager.add_validator(
      {"apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions",
       Scope::cluster},
      {.on_write = [](const DynamicObject&, Admission&) { return Verdict::allow(); }});
  const Json configuration = to_json(printed(manager).back());
  CHECK_FALSE(lookup::has(configuration.at_pointer("/webhooks/0"), "matchConditions"));
  CHECK(configuration.at_pointer("/webhooks/2/matchConditions/0/expression") ==
        R"(!(request.name in ["knots.example.com"]))");
  CHECK_THROWS_WITH(manifests_for(manager, {.image = "knots", .webhook_ca_pem = "mine"}),
                    mentions("Give only one of them"));
}

}  // namespace
}  // namespace kubeloop::certificate_keeper_test
