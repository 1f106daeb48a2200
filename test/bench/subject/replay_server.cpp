#include "replay_server.hpp"

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/http/server.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/object/codec.hpp>
#include <memory>
#include <sstream>
#include <utility>
#include <vector>

#include "object/protobuf.hpp"
#include "sample_pod.hpp"

namespace kubeloop::bench {
namespace {

/// Further Pods are copies of these in other namespaces, with UIDs of their own.
constexpr std::size_t distinct_pods = 10'000;
constexpr std::size_t replay_batch_bytes = std::size_t{128} << 10U;

// Versions and copy numbers have a fixed width, so that they can be written into encoded events.
constexpr std::uint64_t first_version = 1'000'000'000'000'000'000;
constexpr std::size_t first_copy = 1000;
constexpr std::string_view version_blank = "###################";
constexpr std::string_view namespace_blank = "@@@@";
constexpr std::string_view uid_blank = "%%%%";

/// A version is the time of its change, by a clock that all processes share.
std::uint64_t version_of_now() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return first_version + static_cast<std::uint64_t>(now.count());
}

void append_event(std::string& stream, std::string_view type, std::string_view object) {
  std::string extension;
  detail::append_protobuf_field(extension, 1, object);
  std::string event;
  detail::append_protobuf_field(event, 1, type);
  detail::append_protobuf_field(event, 2, extension);
  for (const unsigned shift : {24U, 16U, 8U, 0U})
    stream += static_cast<char>(event.size() >> shift);
  stream += event;
}

/// A Pod that is encoded once, and sent many times.
class PodStencil {
 public:
  explicit PodStencil(api::core::v1::Pod pod) {
    pod.metadata.resource_version = version_blank;
    pod.metadata.namespace_ += '-' + std::string(namespace_blank);
    pod.metadata.uid.replace(0, uid_blank.size(), uid_blank);
    bytes_ = to_protobuf(pod);
    version_at_ = bytes_.find(version_blank);
    namespace_at_ = bytes_.find(namespace_blank);
    uid_at_ = bytes_.find(uid_blank);
  }

  std::string_view fill(std::size_t copy, std::uint64_t version) {
    const std::string number = std::to_string(first_copy + copy);
    bytes_.replace(namespace_at_, namespace_blank.size(), number);
    bytes_.replace(uid_at_, uid_blank.size(), number);
    return bytes_.replace(version_at_, version_blank.size(), std::to_string(version));
  }

 private:
  std::string bytes_;
  std::size_t version_at_ = 0;
  std::size_t namespace_at_ = 0;
  std::size_t uid_at_ = 0;
};

class Replay final : public RoundTripper {
 public:
  Replay(Loop loop, std::size_t count)
      : loop_(std::move(loop)), versions_(count, version_of_now()) {
    stencils_.reserve(std::min(count, distinct_pods));
    for (std::size_t index = 0; index < std::min(count, distinct_pods); ++index)
      stencils_.emplace_back(sample_pod(index));
  }

  Task<HttpResponse> round_trip(HttpRequest request) override {
    HttpResponse response{.body = make_body("")};
    if (request.target.starts_with("/api/v1/pods?")) {
      const bool lists = request.target.find("sendInitialEvents=true") != std::string::npos;
      response.headers.set("Content-Type",
                           std::string(detail::protobuf_media_type) + ";stream=watch");
      response.body = std::make_unique<Watch>(*this, lists);
    } else if (request.target == "/updates") {
      std::int64_t rate = 0;
      std::istringstream(request.body) >> updates_owed_ >> rate;
      interval_ = rate == 0 ? Duration() : Duration(std::chrono::seconds(1)) / rate;
      due_ = loop_.now();
    } else if (request.target == "/expire") {
      for (std::size_t index = 0; index < versions_.size(); index += 100)
        versions_[index] = version_of_now();
      expired_ = true;
    } else {
      response.status = 404;
    }
    told_.notify_all();
    co_return response;
  }

 private:
  class Watch final : public BodyReader {
   public:
    Watch(Replay& replay, bool lists) : replay_(replay), listing_(lists) {}

    Task<std::string_view> read() override {
      batch_.clear();
      if (listing_) {
        listing_ = replay_.list(batch_, listed_);
      } else if (!ended_) {
        ended_ = !co_await replay_.follow(batch_);
      }
      co_return batch_;
    }

   private:
    Replay& replay_;
    bool listing_;
    bool ended_ = false;
    std::size_t listed_ = 0;
    std::string batch_;
  };

  void append_pod(std::string& batch, std::string_view type, std::size_t index) {
    append_event(batch, type,
                 stencils_[index % distinct_pods].fill(index / distinct_pods, versions_[index]));
  }

  /// Both say whether more is to come.
  bool list(std::string& batch, std::size_t& listed) {
    while (listed < versions_.size() && batch.size() < replay_batch_bytes)
      append_pod(batch, "ADDED", listed++);
    if (listed < versions_.size()) return true;
    append_event(batch, "BOOKMARK",
                 to_protobuf(api::core::v1::Pod{
                     .metadata = {.resource_version = std::to_string(version_of_now()),
                                  .annotations = {{"k8s.io/initial-events-end", "true"}}}}));
    return false;
  }

  Task<bool> follow(std::string& batch) {
    while (updates_owed_ == 0 && !expired_) co_await told_.wait();
    if (std::exchange(expired_, false)) {
      append_event(batch, "ERROR",
                   to_protobuf(Status{.status = "Failure", .reason = "Expired", .code = 410}));
      co_return false;
    }
    while (loop_.now() < due_) co_await sleep_for(due_ - loop_.now());
    const TimePoint now = loop_.now();
    for (; updates_owed_ > 0 && due_ <= now && batch.size() < replay_batch_bytes; --updates_owed_) {
      const std::size_t index = updates_sent_++ % versions_.size();
      versions_[index] = version_of_now();
      append_pod(batch, "MODIFIED", index);
      due_ += interval_;
    }
    co_return true;
  }

  Loop loop_;
  std::vector<PodStencil> stencils_;
  std::vector<std::uint64_t> versions_;
  Signal told_;
  std::size_t updates_owed_ = 0;
  std::size_t updates_sent_ = 0;
  Duration interval_{};
  TimePoint due_;
  bool expired_ = false;
};

}  // namespace

Task<> replay_pods(std::size_t count) {
  const Loop loop = co_await this_loop();
  HttpServer server(loop, std::make_shared<Replay>(loop, count));
  std::cout << server.url() << '\n' << std::flush;
  co_await server.run();
}

std::chrono::nanoseconds age_of_update(const std::string& resource_version) {
  return std::chrono::nanoseconds(version_of_now() - std::stoull(resource_version));
}

}  // namespace kubeloop::bench
