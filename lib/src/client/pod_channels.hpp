#pragma once

#include <cstdint>
#include <kubeloop/client/rest_client.hpp>
#include <kubeloop/loop/async_mutex.hpp>
#include <memory>
#include <optional>
#include <string>

namespace kubeloop::detail {

inline constexpr std::string_view channel_protocol_v4 = "v4.channel.k8s.io";
inline constexpr std::string_view channel_protocol_v5 = "v5.channel.k8s.io";

/// A GET of one of a Pod's subresources. Throws InvalidArgument unless `pod` names one Pod.
RestRequest pod_request(const ObjectKey& pod, std::string_view subresource,
                        const CallOptions& call);

/// Kubernetes' numbered channels on a WebSocket: the first byte of a message says which it is for.
class PodChannels {
 public:
  struct Message {
    std::uint8_t channel = 0;
    /// Never empty.
    std::string bytes{};
  };

  static Task<std::unique_ptr<PodChannels>> open(RestClient client, RestRequest request);

  PodChannels(std::unique_ptr<WebSocket> socket, std::string attempt)
      : socket_(std::move(socket)), attempt_(std::move(attempt)) {}

  [[nodiscard]] const std::string& protocol() const { return socket_->protocol(); }
  /// A whole error message: what was tried, and then `reason`.
  [[nodiscard]] std::string failure(std::string_view reason) const;

  /// Nothing once the socket has been closed in order.
  Task<std::optional<Message>> read();
  /// Sends in pieces that any server takes, with those of no other write in between.
  Task<> write(std::uint8_t channel, std::string bytes);
  /// After the writes so far.
  Task<> close();

 private:
  std::unique_ptr<WebSocket> socket_;
  std::string attempt_;
  AsyncMutex writing_;
};

}  // namespace kubeloop::detail
