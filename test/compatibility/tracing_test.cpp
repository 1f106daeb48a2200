// Written against 0.2, and NEVER EDITED to follow the API. If it stops compiling or passing, so do
// users' programs: change the library. What a later release adds goes in a new file.
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/http/server.hpp>
#include <kubeloop/observe/span.hpp>
#include <kubeloop/operator.hpp>

#include "support/catch.hpp"
#include "support/scripted_server.hpp"
#include "support/socket_loop.hpp"

namespace compatibility::tracing {

using namespace kubeloop;
using api::core::v1::Namespace;

Task<std::string> count_rows() {
  const Span span = co_await this_span();
  span.set("table", "orders");
  span.set("rows", 3);
  span.set("share", 0.5);
  span.set("whole", true);
  co_return span.traceparent();
}

class Surveyor : public Reconciler<Namespace> {
 public:
  explicit Surveyor(std::string& traceparent) : traceparent_(traceparent) {}

 private:
  Task<Result> reconcile(const Namespace& space, Context& context) override {
    co_await context.client().resource<Namespace>().get(space.metadata.name);
    traceparent_ = co_await traced("count rows", count_rows());
    co_return Result::done();
  }

  std::string& traceparent_;
};

TEST_CASE("a manager sends its spans where its variables say", "[compatibility]") {
  test::SocketLoop loop;
  const auto collector = std::make_shared<test::ScriptedServer>();
  HttpServer server(loop.loop(), collector);
  const auto serving = loop.spawn(server.run());
  auto cluster = std::make_shared<fake::ApiServer>(loop.loop());

  ManagerOptions options;
  options.observe.tracing = {{"OTEL_EXPORTER_OTLP_ENDPOINT", server.url()},
                             {"OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "4"}};
  Manager manager(options);
  std::string traceparent;
  manager.add<Surveyor>(traceparent);
  const auto running = loop.spawn(manager.run([&](const Loop&) { return cluster; }));
  loop.run_until([&] { return !collector->requests.empty(); });

  CHECK(traceparent.size() == 55);
  for (const char* name :
       {"reconcile ", "queue", "count rows", "kubeloop.key", "kubeloop.trigger"}) {
    CHECK_THAT(collector->requests.front().body, mentions(name));
  }
  for (const char* name : {"kubeloop_exported_spans_total", "kubeloop_dropped_spans_total",
                           "rest_client_request_duration_seconds"}) {
    CHECK_THAT(manager.metrics().text(), mentions(name));
  }
  for (const auto& [name, value] : tracing_environment()) CHECK(name.starts_with("OTEL_"));
}

}  // namespace compatibility::tracing
