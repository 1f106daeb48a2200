#include "observe/span_exporter.hpp"

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <kubeloop/loop/timeout.hpp>

#include <boost/scope_exit.hpp>

#include "base/backoff.hpp"
#include "base/version.hpp"
#include "client/reply_status.hpp"

namespace kubeloop::detail {
namespace {

constexpr std::size_t longest_collector_reply = std::size_t{1} << 20U;

std::string gzipped_batch(std::string plain) {
  // What does not shrink is stored, with five bytes for each block.
  std::string packed(plain.size() + (plain.size() / 1000) + 1024, '\0');
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->end_of_stream = 1;
  // NOLINTBEGIN(cppcoreguidelines-pro-type-reinterpret-cast): the library's type for bytes.
  stream->next_in = reinterpret_cast<std::uint8_t*>(plain.data());
  stream->next_out = reinterpret_cast<std::uint8_t*>(packed.data());
  // NOLINTEND(cppcoreguidelines-pro-type-reinterpret-cast)
  stream->avail_in = static_cast<std::uint32_t>(plain.size());
  stream->avail_out = static_cast<std::uint32_t>(packed.size());
  if (isal_deflate_stateless(stream.get()) != COMP_OK) return {};
  packed.resize(stream->total_out);
  return packed;
}

}  // namespace

SpanExporter::SpanExporter(Loop loop, std::shared_ptr<Tracer> tracer,
                           std::shared_ptr<RoundTripper> collector, const Metrics& metrics,
                           Logger log)
    : loop_(std::move(loop)),
      tracer_(std::move(tracer)),
      collector_(std::move(collector)),
      log_(std::move(log)),
      exported_(metrics.counter("kubeloop_exported_spans_total", "Spans that the collector took.")),
      failed_(dropped_spans(metrics, "export_failed")),
      rejected_(dropped_spans(metrics, "rejected")) {}

Task<> SpanExporter::run() {
  const std::shared_ptr<Tracer> tracer = tracer_;
  tracer->queue().listen([loop = loop_, weak = std::weak_ptr(changed_)] {
    loop.post([weak] {
      if (const auto changed = weak.lock()) changed->notify_all();
    });
  });
  BOOST_SCOPE_EXIT_ALL(&tracer) { tracer->queue().listen(nullptr); };
  while (true) {
    co_await wait_for_batch();
    sending_since_ = loop_.now();
    co_await deliver(tracer->queue().take());
    sending_since_.reset();
    changed_->notify_all();
  }
}

Task<> SpanExporter::flush() {
  flushing_ = true;
  changed_->notify_all();
  const TimePoint deadline = sending_since_.value_or(loop_.now()) + last_chance;
  while ((sending_since_ || tracer_->queue().size() > 0) && !failing_ && loop_.now() < deadline) {
    co_await changed_->wait_until(deadline);
  }
}

Task<> SpanExporter::wait_for_batch() {
  const SpanQueue& queue = tracer_->queue();
  while (queue.size() == 0) co_await changed_->wait();
  const TimePoint due = loop_.after(tracer_->settings().batch.delay);
  while (!flushing_ && !queue.has_full_batch() && loop_.now() < due) {
    co_await changed_->wait_until(due);
  }
}

Task<> SpanExporter::deliver(std::vector<std::string> spans) {
  const TraceSettings& settings = tracer_->settings();
  const std::size_t count = spans.size();
  const HttpRequest request = request_for(std::exchange(spans, {}));
  const TimePoint deadline = loop_.after(settings.batch.timeout);
  Backoff backoff(std::chrono::seconds(1), std::chrono::seconds(16));
  while (true) {
    const Duration limit = std::min(settings.collector.timeout, deadline - loop_.now());
    const Attempt attempt = co_await try_once(request, limit);
    report(attempt);
    if (attempt.failure.empty()) {
      const std::size_t rejected = std::min(attempt.rejected, count);
      rejected_.add(static_cast<double>(rejected));
      exported_.add(static_cast<double>(count - rejected));
      co_return;
    }
    if (!attempt.retry_after) break;
    const Duration wait = std::max(*attempt.retry_after, loop_.jitter(backoff.next(), 0.5));
    if (loop_.after(wait) >= deadline) {
      failed_.add(static_cast<double>(count));
      // The next batch waits in its place, but a wild Retry-After must not end all tracing.
      co_return co_await sleep_for(std::min<Duration>(wait, std::chrono::minutes(1)));
    }
    co_await sleep_for(wait);
  }
  failed_.add(static_cast<double>(count));
}

HttpRequest SpanExporter::request_for(std::span<const std::string> spans) const {
  const TraceSettings& settings = tracer_->settings();
  HttpRequest request{.method = HttpMethod::post,
                      .target = settings.collector.target,
                      .headers = settings.collector.headers,
                      .body = encode_export_request(settings.resource, spans)};
  request.headers.set("Content-Type", "application/x-protobuf");
  if (!request.headers.get("User-Agent")) {
    request.headers.add("User-Agent", "kubeloop-OTLP-Exporter-Cpp/" KUBELOOP_VERSION);
  }
  std::string packed = settings.collector.gzip ? gzipped_batch(request.body) : "";
  if (!packed.empty()) {
    request.body = std::move(packed);
    request.headers.set("Content-Encoding", "gzip");
  }
  return request;
}

Task<SpanExporter::Attempt> SpanExporter::try_once(HttpRequest request, Duration limit) {
  try {
    co_return co_await with_timeout(limit, exchange(std::move(request)));
  } catch (const TransportError& error) {
    co_return Attempt{.failure = error.what(), .retry_after = Duration::zero()};
  } catch (const TimeoutError& error) {
    co_return Attempt{.failure = error.what(), .retry_after = Duration::zero()};
  } catch (const std::exception& error) {
    if (is_cancellation(error)) throw;
    co_return Attempt{.failure = error.what()};
  }
}

Task<SpanExporter::Attempt> SpanExporter::exchange(HttpRequest request) {
  HttpResponse response = co_await collector_->round_trip(std::move(request));
  const int status = response.status;
  if (status / 100 == 2) {
    const std::string body = co_await read_all(*response.body, longest_collector_reply);
    co_return Attempt{.rejected = rejected_spans(body)};
  }
  // Its own words are left out, since they may repeat a header.
  Attempt refused{.failure = fmt::format("the collector answered {}", status)};
  if (status == 429 || (status >= 502 && status <= 504)) {
    refused.retry_after =
        requested_delay({.status = status, .headers = std::move(response.headers)})
            .value_or(Duration::zero());
  }
  co_return refused;
}

void SpanExporter::report(const Attempt& attempt) {
  if (attempt.rejected > 0 && !std::exchange(has_warned_of_rejects_, true)) {
    log_.warning("the collector rejects some spans. Its own log may say why");
  }
  const bool fails = !attempt.failure.empty();
  if (std::exchange(failing_, fails) == fails) return;
  changed_->notify_all();
  if (fails) {
    log_.warning("cannot export spans, so some may be dropped", {{"error", attempt.failure}});
  } else {
    log_.info("spans are exported again");
  }
}

}  // namespace kubeloop::detail
