// How a rule talks to a server: blocking calls, over raw HTTP, with none of kubeloop's client.
#pragma once

#include <functional>
#include <kubeloop/http/headers.hpp>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/backend.hpp"
#include "conformance/document.hpp"
#include "support/catch.hpp"

/// One claim about API servers. Its body calls the members of `Server`, in a namespace of its own.
#define RULE(claim, tag) TEST_CASE_METHOD(kubeloop::conformance::Server, claim, tag)

namespace kubeloop::conformance {

/// A whole response. As a Document it is the body, if that is JSON.
struct Reply : Document {
  /// "201", or with the reason of a failure, "404 NotFound".
  [[nodiscard]] std::string outcome() const;
  /// The fields that a 422 names, sorted, with spaces between. Otherwise the outcome.
  [[nodiscard]] std::string invalid() const;
  [[nodiscard]] std::string message() const { return (*this)["message"].text(); }
  /// All the values of a header, a line each.
  [[nodiscard]] std::string header(std::string_view name) const;

  int code = 0;
  Headers headers;
  std::string bytes;
};

/// An open watch.
class Stream {
 public:
  Stream(Backend& backend, std::unique_ptr<BodyReader> body)
      : backend_(backend), body_(std::move(body)) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Null once the server has ended the watch.
  Document event();
  /// The next event in short, as "ADDED name", or "end".
  std::string next();
  /// Raw bytes. Fewer only at the end.
  std::string take(std::size_t count);

 private:
  bool read_more();

  Backend& backend_;
  std::unique_ptr<BodyReader> body_;
  std::string unread_;
};

struct RawRequest {
  HttpMethod method = HttpMethod::get;
  std::string path{};
  std::string content_type{};
  std::string body{};
  std::string accept = "application/json";
};

/// A path is whole, or starts with a plural from resources.cpp: "deployments/web/scale?dryRun=All".
/// In paths and bodies, `$ns` stands for the rule's namespace. Failed checks show the requests.
class Server {
 public:
  Server();

  [[nodiscard]] const std::string& space() const { return space_; }

  Reply send(const RawRequest& request);
  Reply get(const std::string& path, const std::string& accept = "application/json");
  /// POSTs the resource's sample, with `changes` merged in and the name that the path gives.
  Reply create(const std::string& path, const Document& changes = "{}");
  /// The same, as set-up: it throws unless the object is created.
  Document given(const std::string& path, const Document& changes = "{}");
  Reply update(const std::string& path, const Document& object);
  Reply merge(const std::string& path, const Document& patch);
  Reply json_patch(const std::string& path, const Document& patch);
  Reply strategic(const std::string& path, const Document& patch);
  /// Adds the apiVersion, kind and name to `fields`.
  Reply apply(const std::string& path, const std::string& manager, const Document& fields);
  Reply remove(const std::string& path, const Document& options = {});
  /// Adds `watch=true`. Throws unless the server answers 200.
  Stream watch(const std::string& path, const std::string& accept = "application/json");

  bool exists(const std::string& path) { return get(path).code == 200; }
  bool eventually(const std::function<bool()>& condition) {
    return backend_->eventually(condition);
  }
  bool vanishes(const std::string& path);
  /// Gives the garbage collector its turn, by waiting until it has dealt with a new piece of
  /// garbage.
  void await_collector();
  /// Makes the server forget its history. Only ConfigMaps are sure to be affected at once.
  void compact();
  /// Installs a custom resource from resources.cpp. Short paths do this by themselves.
  void install(std::string_view plural);
  HostedWebhook host(std::shared_ptr<RoundTripper> webhook) {
    return backend_->host(std::move(webhook));
  }

 private:
  HttpResponse start(const RawRequest& request);
  Reply send_json(HttpMethod method, const std::string& path, const std::string& type,
                  const Document& body);
  std::string expand(std::string path);

  std::unique_ptr<Backend> backend_ = make_backend();
  std::string space_;
  std::set<std::string_view> installed_;
};

/// The least that makes a valid object of the resource, without its type and name.
Document sample(std::string_view plural);

/// `{metadata: {ownerReferences: [...]}}` for these owners, with `more` in each reference.
Document owned_by(const std::vector<Document>& owners, const Document& more = "{}");

}  // namespace kubeloop::conformance
