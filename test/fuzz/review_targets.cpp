// What an API server sends to webhooks. Each input goes to a defaulter, a validator and a
// converter. Also the Secret and the bundles from which the webhooks get their certificate.
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/fields.hpp>
#include <kubeloop/object/patch.hpp>

#include "base/base64.hpp"
#include "fuzz/target.hpp"
#include "http/x509.hpp"
#include "support/scripted_server.hpp"
#include "webhook/webhook_service.hpp"

namespace kubeloop::fuzz {
namespace {

using api::core::v1::Pod;

struct Lamp {
  ObjectMeta metadata{};
  std::vector<std::int32_t> spec{};
};
struct LampV2 {
  ObjectMeta metadata{};
  std::optional<std::vector<std::int32_t>> spec{};
};
KUBELOOP_RESOURCE(Lamp, "example.com", "v1", "lamps", .storage())
KUBELOOP_RESOURCE(LampV2, "example.com", "v2", "lamps", .kind("Lamp"))

/// Adds, changes, removes and reorders.
void default_pod(Pod& pod) {
  pod.metadata.labels["example.com/a~b"] = "c";
  pod.metadata.annotations.erase("drop");
  auto& containers = pod.spec.containers;
  std::erase_if(containers, [](const auto& container) { return container.name == "x"; });
  std::ranges::reverse(containers);
  for (auto& container : containers) container.resources.limits.try_emplace("cpu", "1");
  containers.insert(containers.begin(), {.name = "sidecar"});
  pod.spec.affinity.reset();
}

detail::WebhookSet fuzzed_webhooks() {
  const Defaulter<Pod> defaulter{.on_write = [](Pod& pod, Admission&) { default_pod(pod); }};
  const Validator<Pod> validator{
      .on_update = [](const Pod& stored, const Pod& pod, Admission& admission) -> Verdict {
        admission.warn(admission.request().user.username);
        if (stored.spec == pod.spec) return Verdict::allow();
        return FieldErrors().invalid("spec", pod.metadata.name);
      },
      .on_delete = [](const Pod&, Admission&) { return Verdict::deny("no"); }};
  detail::WebhookSet webhooks;
  webhooks.add(detail::admission_spec<Pod>(resource_of<Pod>(), defaulter, {}));
  webhooks.add(detail::admission_spec<Pod>(resource_of<Pod>(), validator, {}));
  webhooks.add(
      detail::conversion_step<Lamp, LampV2>(
          [](const Lamp& from, LampV2& to, WebhookContext&) { to.spec = from.spec; }),
      detail::conversion_step<LampV2, Lamp>(
          [](const LampV2& from, Lamp& to, WebhookContext&) { to.spec = from.spec.value(); }));
  return webhooks;
}

class ReviewBench {
 public:
  ReviewBench() {
    const auto make_client = [this](const Middleware& link) {
      return Client(manual_.loop(), link(std::make_shared<test::ScriptedServer>()));
    };
    service_ =
        detail::serve_webhooks(webhooks, {.make_client = make_client, .log = Logger(nullptr)});
  }

  /// The review's `response`, unless the request is refused.
  std::optional<Json> ask(std::string_view path, std::string_view review) {
    HttpRequest request{
        .method = HttpMethod::post, .target = std::string(path), .body = std::string(review)};
    request.headers.add("Content-Type", "application/json");
    const HttpResponse reply = manual_.run(service_->round_trip(std::move(request)));
    if (reply.status == 400) return std::nullopt;
    require(reply.status == 200, "a request is answered, or refused as bad");
    Json response = parse_json(manual_.run(read_all(*reply.body, max_reply_size))).at("response");
    require(response.at("uid") == parse_json(review).at_pointer("/request/uid"), "the uid returns");
    return response;
  }

  detail::WebhookSet webhooks = fuzzed_webhooks();

 private:
  ManualLoop manual_;
  std::shared_ptr<RoundTripper> service_;
};

void check_mutation(const Json& sent, const Json& response) {
  const std::string patch = detail::decode_base64(response.at("patch").as_string()).value();
  Pod wanted = from_json<Pod>(sent);
  default_pod(wanted);
  require(from_json<Pod>(apply_json_patch(sent, parse_json(patch))) == wanted,
          "the patch does what the defaulter did");
}

void fuzz_review(std::string_view input) {
  static ReviewBench bench;
  const auto part = [&](const char* name) { return parse_json(input).at("request").at(name); };
  for (const auto& hook : bench.webhooks.admissions()) {
    const auto response = bench.ask(hook->path, input);
    if (!response) continue;
    const JsonObject& answer = response->as_object();
    require(answer.at("allowed").as_bool() != answer.contains("status"), "a denial says why");
    if (answer.contains("patch")) check_mutation(part("object"), *response);
  }
  const auto response = bench.ask(detail::conversion_path, input);
  if (!response || response->at("result").at("status") != "Success") return;
  const JsonArray& converted = response->at("convertedObjects").as_array();
  require(converted.size() == part("objects").as_array().size(), "a conversion loses no object");
  for (const Json& object : converted) {
    require(object.at("apiVersion") == part("desiredAPIVersion"), "each has the desired version");
  }
}

Texts review_seeds() {
  const std::string head =
      R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1","kind":)"
      R"({"group":"","version":"v1","kind":"Pod"},"name":"a","userInfo":{"username":"u"},)";
  const std::string pod =
      R"({"metadata":{"annotations":{"drop":""}},"spec":{"affinity":{},"containers":[{"name":"a",)"
      R"("new":1,"resources":{"limits":{"memory":"1Gi"}}},{"name":"x"},null,{"name":"b"}]}})";
  const std::string deleted = R"({"metadata":{"deletionTimestamp":"2024-01-02T03:04:05Z"}})";
  return {
      head + R"("operation":"CREATE","dryRun":true,"object":)" + pod + "}}",
      head + R"("operation":"UPDATE","oldObject":)" + deleted + R"(,"object":)" + pod + "}}",
      head + R"("operation":"DELETE","oldObject":{}}})",
      R"({"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{"uid":"1",)"
      R"("desiredAPIVersion":"example.com/v2","objects":[{"apiVersion":"example.com/v1",)"
      R"("kind":"Lamp","metadata":{"name":"a","labels":{"b":"c"}},"spec":[1]}]}})"};
}

void fuzz_authorities(std::string_view input) {
  for (const std::string& certificate : detail::certificates_in(input)) {
    require(detail::certificates_in(certificate) == Texts{certificate}, "a bundle reads back");
  }
  for (const detail::Authority& authority : detail::authorities_in(input, input)) {
    const TlsIdentity& own = authority.identity;
    require(detail::authorities_in(own.certificate_pem, own.key_pem) == std::vector{authority},
            "a CA reads back");
    require(!detail::sign_certificate({.common_name = "a", .validity = authority.validity}, own)
                 .empty(),
            "a CA can sign");
  }
}

Texts authority_seeds() {
  const TlsIdentity authority = detail::sign_certificate(
      {.common_name = "ca",
       .validity = {.from = Time::from_unix(0), .until = Time::from_unix(4'000'000'000)},
       .is_authority = true});
  return {authority.certificate_pem + authority.key_pem};
}

}  // namespace

std::vector<Target> review_targets() {
  return {
      {"review", fuzz_review, review_seeds,
       R"(null {} [] {}, null, {"name":"sidecar"}, "labels":null, "finalizers":[], "cpu")"},
      {"authorities", fuzz_authorities, authority_seeds, "Proc-Type: 4,ENCRYPTED DEK-Info: EC"}};
}

}  // namespace kubeloop::fuzz
