#include "observe/request_span.hpp"

#include <boost/url/authority_view.hpp>

namespace kubeloop::detail {
namespace {

/// As in "PATCH deployments.apps/status".
std::string request_span_name(const HttpRequest& request) {
  const RequestSubject& subject = request.detail_subject;
  std::string name(to_string(request.method));
  if (!subject.resource.plural.empty()) name += ' ' + subject.resource.qualified_plural();
  if (!subject.subresource.empty()) name += '/' + subject.subresource;
  return name;
}

void note_request(OpenSpan& span, const std::string& host, const HttpRequest& request) {
  span.set("http.request.method", std::string(to_string(request.method)));
  if (const auto server = boost::urls::parse_authority(host); server && !host.empty()) {
    span.set("server.address", server->host_address());
    if (server->has_port()) span.set("server.port", std::int64_t{server->port_number()});
  }
  const RequestSubject& subject = request.detail_subject;
  if (!subject.key.namespace_.empty()) span.set("kubeloop.namespace", subject.key.namespace_);
  if (!subject.key.name.empty()) span.set("kubeloop.name", subject.key.name);
  if (subject.dry_run) span.set("kubeloop.dry_run", true);
}

}  // namespace

std::shared_ptr<OpenSpan> start_request_span(const OpenSpan& parent, const std::string& host,
                                             HttpRequest& request) {
  const std::string name = request_span_name(request);
  auto span = std::make_shared<OpenSpan>(parent, SpanStart{.name = name, .kind = SpanKind::client});
  if (span->is_sampled()) note_request(*span, host, request);
  span->pass_on(request.headers);
  return span;
}

void note_reply_status(OpenSpan& span, int status) {
  span.set("http.response.status_code", std::int64_t{status});
  if (status >= 400) span.fail(std::to_string(status));
}

}  // namespace kubeloop::detail
