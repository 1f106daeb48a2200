// A container's log.
#pragma once

#include <cstdint>
#include <kubeloop/client/rest_client.hpp>
#include <kubeloop/object/time.hpp>
#include <memory>
#include <optional>
#include <string>

namespace kubeloop {

/// Which log to read, and how much of it. By default, all that the container has written so far.
struct PodLogOptions {
  /// The container's name. May be empty if the Pod has only one.
  std::string container{};
  /// The log goes on until the container ends.
  bool follow = false;
  /// The log of the container's last run before this one.
  bool previous = false;
  /// Each line begins with its time, in RFC 3339, and a space.
  bool timestamps = false;
  /// The log begins `since` ago, or at `since_time`. Giving both throws InvalidArgument.
  std::optional<std::chrono::seconds> since{};
  Time since_time{};
  /// Begins this many lines before the end.
  std::optional<std::int64_t> tail_lines{};
  /// The server stops at about this many bytes, perhaps within a line.
  std::optional<std::int64_t> limit_bytes{};
  /// The deadline and the retries. For `open_pod_log` they hold only until the log is open.
  CallOptions call{};
};

/// A log as it arrives. It must outlive its reads, which have no deadline and must not overlap.
/// They throw TransportError if it is cut short. Destroying it abandons the rest.
/// A read that is cancelled, as by `with_timeout`, loses nothing.
class PodLog {
 public:
  /// `read_line` gives a longer line in pieces of this size.
  static constexpr std::size_t max_line_size = std::size_t{1} << 20U;

  /// Takes over the body of a response. `open_pod_log` makes one for a Pod.
  explicit PodLog(std::unique_ptr<BodyReader> body) : body_(std::move(body)) {}

  /// The next bytes; empty only at the end.
  Task<std::string> read();
  /// The next line, without its "\n" or "\r\n". The last one need not have either.
  Task<std::optional<std::string>> read_line();

 private:
  std::unique_ptr<BodyReader> body_;
  /// What is left of the body's last piece.
  std::string_view unread_;
  /// The start of a line whose end has not come yet.
  std::string line_;
};

/// Opens a log, to read it as it arrives. Throws ApiError if the Pod or the container is not there,
/// or has not started.
Task<PodLog> open_pod_log(const RestClient& client, const ObjectKey& pod,
                          const PodLogOptions& options = {});

/// The whole log so far, within the call's deadline and `max_reply_size`. Refuses `follow`.
Task<std::string> read_pod_log(const RestClient& client, const ObjectKey& pod,
                               const PodLogOptions& options = {});

}  // namespace kubeloop
