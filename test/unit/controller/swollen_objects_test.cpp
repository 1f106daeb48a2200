// An operator outlives objects that are far larger in memory than on the wire. The server here
// holds only text, so that the cap is all the operator's.
#include "support/swollen_objects.hpp"

#include <kubeloop/loop/manual_loop.hpp>

#include "client/decoded_object.hpp"
#include "manager/manager_core.hpp"
#include "object/lookup.hpp"
#include "support/catch.hpp"
#include "support/memory_cap.hpp"
#include "support/recorded_log.hpp"
#include "support/scripted_reconciler.hpp"
#include "support/widget_stream.hpp"
#include "unit/cache/open_streams.hpp"
#include "webhook/webhook_service.hpp"

namespace kubeloop::swollen_objects_test {
namespace {

using namespace std::chrono_literals;
using test::Bundle;
using test::bundle_text;
using test::MemoryCap;
using test::most_sidecars;
using test::repeated;

/// What `manifests` gives an operator, less what an idle one takes.
constexpr std::size_t operators_memory = std::size_t{240} << 20U;

std::string sidecars(std::size_t count) { return R"("sidecars":)" + repeated(count, "{}"); }

/// JSON that takes that many MiB as a document.
std::string nests(std::size_t mebibytes) {
  return R"("any":)" + repeated(mebibytes * 373, std::string(50, '[') + std::string(50, ']'));
}

class TextServer final : public RoundTripper {
 public:
  Task<HttpResponse> round_trip(HttpRequest request) override {
    if (request.target.find("watch=true") != std::string::npos) {
      co_return co_await watches.round_trip(std::move(request));
    }
    const auto found = objects.find(request.detail_subject.key.name);
    if (found == objects.end())
      co_return HttpResponse{.status = 201, .body = make_body(request.body)};
    if (request.detail_subject.subresource == "status") status_patches[found->first] = request.body;
    co_return HttpResponse{.body = make_body(found->second)};
  }

  test::OpenStreams watches;
  std::map<std::string, std::string> objects;
  std::map<std::string, std::string> status_patches;
};

struct BundleOperator {
  BundleOperator() = default;
  BundleOperator(const BundleOperator&) = delete;
  BundleOperator& operator=(const BundleOperator&) = delete;
  ~BundleOperator() { manual.stop(); }

  void store(const std::string& name, const std::string& spec, const std::string& status = "") {
    server->objects[name] = bundle_text(name, spec, status);
  }

  void run(test::Script<Bundle> script) {
    manager.add<test::ScriptedReconciler<Bundle>>(std::move(script));
    manual.spawn(manager.run([this](const Loop&) { return server; }));
    manual.run_until_idle();
    const auto stream = server->watches.streams.at(0);
    for (const auto& [name, text] : server->objects) {
      manual.run(stream->send(R"({"type":"ADDED","object":)" + text + "}\n"));
    }
    manual.run(stream->send(test::bookmark_event(1, true)));
    manual.run_until_idle();
  }

  [[nodiscard]] std::string patch_of(const std::string& name) const {
    return server->status_patches[name].substr(0, 1000);
  }

  ManualLoop manual;
  test::RecordedLog log;
  std::shared_ptr<TextServer> server = std::make_shared<TextServer>();
  Manager manager{{.log = log.logger()}};
};

test::Script<Bundle> always_ready() {
  return {.setup =
              [](ObjectSetup<Bundle>& setup) {
                setup.keeps_ready_condition();
                setup.finalizer("example.com/bundles");
              },
          .reconcile = [](const Bundle&, ObjectContext<Bundle>&) -> Task<Result> {
            co_return Result::ready();
          }};
}

TEST_CASE_METHOD(BundleOperator,
                 "objects past the limit are told so, and those below it are served", "[limits]") {
  for (const char* name : {"a", "b", "c"})
    store(name, R"("sidecars":)" + repeated(110'000, R"({"name":""})"));
  for (const char* name : {"d", "e"}) store(name, sidecars(most_sidecars));
  store("h", nests(31));
  store("i", nests(40));
  store("j", "", nests(15));
  store("k", "", sidecars(most_sidecars));
  const MemoryCap cap(operators_memory);
  run(always_ready());
  for (const char* name : {"a", "b", "c", "i"}) {
    CHECK_THAT(patch_of(name), mentions(R"("status":"False")") && mentions("more than 32 MiB"));
  }
  for (const char* name : {"d", "e", "h", "j"}) {
    CHECK_THAT(patch_of(name), mentions(R"("status":"True")"));
  }
  CHECK(patch_of("k").empty());
  CHECK_THAT(log.text(),
             mentions("the status: it takes more than 16 MiB") && !mentions("bad_alloc"));
}

TEST_CASE_METHOD(BundleOperator, "a reconcile that would hold many such objects fails instead",
                 "[limits]") {
  store("a", "");
  for (int index = 0; index < 6; ++index)
    store("b" + std::to_string(index), sidecars(most_sidecars));
  const MemoryCap cap(operators_memory);
  std::size_t served = 0;
  run({.reconcile = [&served](const Bundle& bundle,
                              ObjectContext<Bundle>& context) -> Task<Result> {
    if (bundle.metadata.name == "a") {
      for (const Ref<Bundle>& other : co_await context.list<Bundle>()) CHECK(other != nullptr);
    }
    ++served;
    co_return Result::done();
  }});
  CHECK(served == 6);
  CHECK_THAT(log.text(), mentions("already take over 64 MiB") && !mentions("bad_alloc"));
}

TEST_CASE_METHOD(BundleOperator, "reconciles that find no room for their objects wait their turn",
                 "[limits]") {
  for (int index = 0; index < 5; ++index)
    store("b" + std::to_string(index), sidecars(most_sidecars));
  const MemoryCap cap(operators_memory);
  std::size_t served = 0;
  run({.setup = [](ObjectSetup<Bundle>& setup) { setup.concurrency(100); },
       .reconcile = [&served](const Bundle&, ObjectContext<Bundle>&) -> Task<Result> {
         co_await sleep_for(1ms);
         ++served;
         co_return Result::done();
       }});
  manual.advance(1ms);
  CHECK(served == 4);
  manual.advance(10s);
  CHECK(served == 5);
}

TEST_CASE_METHOD(BundleOperator, "a mapper sees its object though no room is left", "[limits]") {
  store("a", sidecars(most_sidecars));
  detail::HeldExcess others;
  others.raise_to(detail::max_excess_bytes + 1, "others");
  std::vector<std::string> reconciled;
  store("mapped", "");
  run({.setup =
           [](ObjectSetup<Bundle>& setup) {
             setup.watches<Bundle>([](const Bundle& bundle) {
               return std::string(bundle.metadata.name == "a" ? "mapped" : "");
             });
           },
       .reconcile = [&reconciled](const Bundle&, ObjectContext<Bundle>& context) -> Task<Result> {
         for (const Trigger& trigger : context.triggers()) reconciled.push_back(trigger.key.name);
         co_return Result::done();
       }});
  CHECK(std::ranges::count(reconciled, "a") == 1);
  CHECK_THAT(log.text(), !mentions("mapper failed"));
}

TEST_CASE_METHOD(BundleOperator, "an object just below the limit can be updated, but not applied",
                 "[limits]") {
  store("a", nests(31));
  const MemoryCap cap(operators_memory);
  bool updated = false;
  run({.setup =
           [](ObjectSetup<Bundle>& setup) {
             setup.permits({.group = "test.example.com",
                            .resource = "bundles",
                            .verbs = {"update", "patch"}});
           },
       .reconcile = [&updated](const Bundle& bundle,
                               ObjectContext<Bundle>& context) -> Task<Result> {
         Bundle changed = bundle;
         changed.spec.notes["seen"] = "yes";
         co_await context.client().resource<Bundle>("web").update(changed);
         updated = true;
         co_await context.apply(changed);
         co_return Result::done();
       }});
  CHECK(updated);
  CHECK_THAT(log.text(), mentions("cannot apply an object: it takes more than 16 MiB"));
}

struct BundleV2 {
  ObjectMeta metadata{};
  test::BundleSpec spec{};
};
KUBELOOP_RESOURCE(BundleV2, "test.example.com", "v2", "bundles", .kind("Bundle").storage())

Task<std::string> post(RoundTripper& service, std::string path, std::string review) {
  HttpRequest request{
      .method = HttpMethod::post, .target = std::move(path), .body = std::move(review)};
  request.headers.set("Content-Type", "application/json");
  const HttpResponse response = co_await service.round_trip(std::move(request));
  co_return co_await read_all(*response.body, std::string::npos);
}

struct BundleWebhooks : BundleOperator {
  std::string ask(const std::string& path, const std::string& review) {
    const auto make_client = [this](const Middleware& link) {
      return Client(manual.loop(), link(server));
    };
    const auto service = detail::serve_webhooks(
        manager.detail_core().webhooks,
        {.make_client = make_client, .metrics = manager.metrics(), .log = log.logger()});
    return manual.run(post(*service, path, review));
  }

  std::string update(const std::string& spec, const std::string& old_spec) {
    return ask(
        "/mutate-test-example-com-v1-bundle",
        R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1",)"
        R"("kind":{"group":"test.example.com","version":"v1","kind":"Bundle"},)"
        R"("operation":"UPDATE","userInfo":{},"object":)" +
            bundle_text("a", spec) + R"(,"oldObject":)" + bundle_text("a", old_spec) + "}}");
  }

  std::string convert(std::size_t count, const std::string& spec) {
    return ask("/convert",
               R"({"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":)"
               R"({"uid":"1","desiredAPIVersion":"test.example.com/v2","objects":)" +
                   repeated(count, bundle_text("a", spec)) + "}}");
  }
};

TEST_CASE_METHOD(BundleWebhooks,
                 "a webhook defaults an object below the limit, and refuses one past it",
                 "[limits]") {
  manager.add_defaulter<Bundle>(
      {.on_write = [](Bundle& bundle, Admission&) { bundle.spec.notes["seen"] = "yes"; }});
  const MemoryCap cap(operators_memory);
  CHECK_THAT(update(nests(31), nests(36)), mentions("JSONPatch"));
  CHECK_THAT(update(sidecars(most_sidecars + 1), ""),
             mentions(R"("allowed":false)") && mentions("more than 32 MiB"));
  CHECK_THAT(update(nests(200), ""), mentions("more than 80 MiB"));
}

TEST_CASE_METHOD(BundleWebhooks, "a conversion decodes one object at a time", "[limits]") {
  manager.add_conversion<Bundle, BundleV2>([](const Bundle&, BundleV2&, WebhookContext&) {},
                                           [](const BundleV2&, Bundle&, WebhookContext&) {});
  const MemoryCap cap(std::size_t{64} << 20U);
  CHECK(lookup::items(parse_json(convert(20, nests(4))), "response", "convertedObjects").size() ==
        20);
  CHECK_THAT(convert(1, sidecars(most_sidecars + 1)),
             mentions("Failure") && mentions("more than 32 MiB"));
}

}  // namespace
}  // namespace kubeloop::swollen_objects_test
