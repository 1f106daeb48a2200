#include <kubeloop/client/pod_logs.hpp>

#include "client/pod_channels.hpp"

namespace kubeloop {
namespace {

RestRequest pod_log_request(const ObjectKey& pod, const PodLogOptions& options) {
  if (options.since && options.since_time) {
    throw InvalidArgument("a log can begin at `since` or at `since_time`, but not at both");
  }
  RestRequest request = detail::pod_request(pod, "log", options.call);
  if (!options.container.empty()) request.query("container", options.container);
  if (options.follow) request.query("follow", "true");
  if (options.previous) request.query("previous", "true");
  if (options.timestamps) request.query("timestamps", "true");
  if (options.since) request.query("sinceSeconds", std::to_string(options.since->count()));
  if (options.since_time) request.query("sinceTime", options.since_time.to_string());
  if (options.tail_lines) request.query("tailLines", std::to_string(*options.tail_lines));
  if (options.limit_bytes) request.query("limitBytes", std::to_string(*options.limit_bytes));
  return request;
}

Task<PodLog> pod_log_from(Task<HttpResponse> opening) {
  HttpResponse response = co_await std::move(opening);
  co_return PodLog(std::move(response.body));
}

Task<std::string> pod_log_text_from(Task<RestResponse> sending) {
  RestResponse response = co_await std::move(sending);
  co_return std::move(response.body);
}

}  // namespace

Task<std::string> PodLog::read() {
  if (!line_.empty()) co_return std::exchange(line_, {});
  if (unread_.empty()) unread_ = co_await body_->read();
  co_return std::string(std::exchange(unread_, {}));
}

Task<std::optional<std::string>> PodLog::read_line() {
  while (true) {
    if (unread_.empty()) unread_ = co_await body_->read();
    if (unread_.empty()) {
      if (line_.empty()) co_return std::nullopt;
      break;
    }
    const std::string_view fitting = unread_.substr(0, max_line_size - line_.size());
    const std::string_view taken = fitting.substr(0, fitting.find('\n'));
    line_ += taken;
    unread_.remove_prefix(taken.size());
    if (unread_.starts_with('\n')) {
      unread_.remove_prefix(1);
      if (line_.ends_with('\r')) line_.pop_back();
      break;
    }
    if (!unread_.empty()) break;
  }
  co_return std::exchange(line_, {});
}

Task<PodLog> open_pod_log(const RestClient& client, const ObjectKey& pod,
                          const PodLogOptions& options) {
  return pod_log_from(client.open(pod_log_request(pod, options)));
}

Task<std::string> read_pod_log(const RestClient& client, const ObjectKey& pod,
                               const PodLogOptions& options) {
  if (options.follow) {
    throw InvalidArgument("read_pod_log cannot follow a log. Use open_pod_log for that");
  }
  return pod_log_text_from(client.send(pod_log_request(pod, options)));
}

}  // namespace kubeloop
