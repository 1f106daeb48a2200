#include "client/pod_channels.hpp"

#include "base/quote.hpp"

namespace kubeloop::detail {

RestRequest pod_request(const ObjectKey& pod, std::string_view subresource,
                        const CallOptions& call) {
  if (pod.namespace_.empty() || pod.name.empty()) {
    throw InvalidArgument("the Pod " + quote(pod.to_string()) +
                          R"( needs both a namespace and a name, as in {"web", "blog-0"})");
  }
  RestRequest request(HttpMethod::get, {.version = "v1", .kind = "Pod", .plural = "pods"}, pod,
                      subresource);
  request.header("Accept", "application/json, */*").options(call);
  return request;
}

Task<std::unique_ptr<PodChannels>> PodChannels::open(RestClient client, RestRequest request) {
  request.verb("connect to");
  HttpResponse response = co_await client.open(request);
  if (!response.socket) {
    throw TransportError(TransportError::Cause::protocol,
                         "cannot " + request.describe() +
                             ": the server answered without a WebSocket. Check that any gateway "
                             "in front of it passes upgrades on");
  }
  request.verb("use");
  co_return std::make_unique<PodChannels>(std::move(response.socket), request.describe());
}

std::string PodChannels::failure(std::string_view reason) const {
  return "cannot " + attempt_ + ": " + std::string(reason);
}

Task<std::optional<PodChannels::Message>> PodChannels::read() {
  try {
    while (const auto message = co_await socket_->read()) {
      // A server announces itself with a message that holds only a channel's number.
      if (message->size() < 2) continue;
      co_return Message{.channel = static_cast<std::uint8_t>(message->front()),
                        .bytes = message->substr(1)};
    }
  } catch (const TransportError& error) {
    throw TransportError(error.cause(), failure(error.what()));
  }
  co_return std::nullopt;
}

Task<> PodChannels::write(std::uint8_t channel, std::string bytes) {
  constexpr std::size_t piece_size = std::size_t{32} << 10U;
  const auto turn = co_await writing_.lock();
  try {
    for (std::size_t start = 0; start < bytes.size(); start += piece_size) {
      co_await socket_->write(static_cast<char>(channel) + bytes.substr(start, piece_size));
    }
  } catch (const TransportError& error) {
    throw TransportError(error.cause(), failure(error.what()));
  }
}

Task<> PodChannels::close() {
  const auto turn = co_await writing_.lock();
  co_await socket_->close();
}

}  // namespace kubeloop::detail
