#include "manager/trace_export.hpp"

#include <kubeloop/config/connect.hpp>

#include <boost/asio/ip/host_name.hpp>

#include "base/version.hpp"
#include "observe/span_exporter.hpp"

namespace kubeloop::detail {
namespace {

/// As to a cluster: through the environment's proxy, and with files that are read again.
std::shared_ptr<RoundTripper> connect_to_collector(const Loop& loop,
                                                   const CollectorSettings& collector,
                                                   const Logger& log) {
  ClusterConfig config{.server = collector.server};
  config.tls.certificate_authority.file = collector.ca_file;
  config.credentials.client_certificate.file = collector.certificate_file;
  config.credentials.client_key.file = collector.key_file;
  return connect(loop, config, log);
}

}  // namespace

std::unique_ptr<TraceExport> TraceExport::open(ManagerCore& core, const Loop& loop) {
  const Logger& log = core.options.log;
  std::optional<TraceSettings> settings = read_trace_settings(core.options.observe.tracing, log);
  if (!settings) return nullptr;
  // None of these replaces what the variables say.
  settings->resource.insert({{"host.name", boost::asio::ip::host_name()},
                             {"service.name", core.identity},
                             {"telemetry.sdk.language", "cpp"},
                             {"telemetry.sdk.name", "kubeloop"},
                             {"telemetry.sdk.version", KUBELOOP_VERSION}});

  auto traces = std::make_unique<TraceExport>(loop);
  const Loop& side = traces->side_.loop();
  std::shared_ptr<RoundTripper> collector;
  try {
    collector = connect_to_collector(side, settings->collector, log);
  } catch (const Error& error) {
    log.warning("tracing is off: check the variables OTEL_EXPORTER_OTLP_*",
                {{"why", error.what()}});
    return nullptr;
  }
  core.tracer = std::make_shared<Tracer>(std::move(*settings), core.metrics);
  traces->exporter_ =
      std::make_unique<SpanExporter>(side, core.tracer, std::move(collector), core.metrics, log);
  log.info("tracing is on");
  return traces;
}

TraceExport::TraceExport(const Loop& loop) : side_(loop) {}

// The exporter lets no failure out, so stopping does not throw.
TraceExport::~TraceExport() { side_.stop(); }

Task<> TraceExport::run() { return side_.run(exporter_->run()); }

Task<> TraceExport::flush() { return side_.run(exporter_->flush()); }

}  // namespace kubeloop::detail
