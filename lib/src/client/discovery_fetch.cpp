#include "client/discovery_fetch.hpp"

#include <kubeloop/loop/task_group.hpp>

#include "client/discovery_wire.hpp"

namespace kubeloop::detail {
namespace {

class DiscoveryFetch {
 public:
  DiscoveryFetch(RestClient client, CallOptions call) : client_(std::move(client)), call_(call) {}

  Task<ServerResources> run() {
    try {
      co_await read_root("/api");
    } catch (const ApiError& error) {
      // An extension server that is reached directly has no core group.
      if (!error.is_not_found()) throw;
    }
    co_await read_root("/apis");

    constexpr int requests_at_once = 16;
    std::vector<Task<>> workers;
    workers.reserve(requests_at_once);
    for (int worker = 0; worker < requests_at_once; ++worker) workers.push_back(read_versions());
    co_await run_all(std::move(workers));

    ServerResources all;
    for (ListedVersion& version : versions_) {
      std::ranges::move(version.resources, std::back_inserter(all.resources));
      if (!version.failure.empty()) {
        all.failures.push_back({.api_version = version.api_version(), .reason = version.failure});
      }
    }
    co_return all;
  }

 private:
  Task<> read_root(std::string path) {
    RestRequest request(HttpMethod::get, path);
    request.options(call_).header(
        "Accept",
        "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
        "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,"
        "application/json");
    auto listed = co_await fetch_document(client_, std::move(request), &read_discovery_root);
    std::ranges::move(listed, std::back_inserter(versions_));
  }

  Task<> read_versions() {
    while (next_ < versions_.size()) {
      ListedVersion& version = versions_[next_++];
      for (int attempt = 0; attempt < 2 && version.needs_request; ++attempt) {
        co_await read_version(version);
      }
    }
  }

  Task<> read_version(ListedVersion& version) {
    try {
      RestRequest request(HttpMethod::get, version.group.empty() ? "/api" : "/apis");
      if (!version.group.empty()) request.segment(version.group);
      request.segment(version.version).options(call_);
      version.resources = co_await fetch_document(
          client_, std::move(request),
          [&version](const Json& reply) { return read_resource_list(version, reply); });
      version.failure.clear();
      version.needs_request = false;
    } catch (const TimeoutError& error) {
      version.failure = error.what();
      version.needs_request = false;
    } catch (const Error& error) {
      version.failure = error.what();
    }
  }

  RestClient client_;
  CallOptions call_;
  std::vector<ListedVersion> versions_;
  std::size_t next_ = 0;
};

}  // namespace

Task<ServerResources> fetch_server_resources(RestClient client, CallOptions call) {
  DiscoveryFetch fetch(std::move(client), call);
  co_return co_await fetch.run();
}

}  // namespace kubeloop::detail
