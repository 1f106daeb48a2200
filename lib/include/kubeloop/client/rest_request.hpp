#pragma once

#include <kubeloop/client/request_options.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/object/api_resource.hpp>
#include <kubeloop/object/json.hpp>
#include <kubeloop/object/object_key.hpp>

namespace kubeloop {

/// Any request to an API server, for `Client::send` and `Client::open`. Whatever it is given stays
/// text: it is escaped, or refused with InvalidArgument.
class RestRequest {
 public:
  /// For a path such as "/version". Put names from outside the program in with `segment`.
  RestRequest(HttpMethod method, std::string_view path);
  /// For the object `key`. Without a name it is for the collection, and without a namespace either,
  /// for that of all namespaces.
  RestRequest(HttpMethod method, const ApiResource& resource, const ObjectKey& key,
              std::string_view subresource = {});

  /// Adds to the path. It must not be empty, "." or "..", nor hold "/" or "%".
  RestRequest& segment(std::string_view name);
  /// Adds a parameter, also if there is one of that name.
  RestRequest& query(std::string_view name, std::string_view value);
  /// Sets a header. Accept is "application/json" unless it is set here.
  RestRequest& header(std::string_view name, std::string_view value);
  /// Sets the body and its Content-Type, which for a Json is "application/json".
  RestRequest& body(std::string bytes, std::string_view content_type);
  RestRequest& body(const Json& json);
  /// Gives this request a deadline or a number of retries of its own.
  RestRequest& options(const CallOptions& call);
  /// Asks for an upgrade to a WebSocket with one of these protocols. For `Client::open`.
  RestRequest& web_socket(std::vector<std::string> protocols);
  /// What errors call the action, in place of the HTTP method: "list", "apply".
  RestRequest& verb(std::string_view name);

  /// The request as a RoundTripper takes it, with the query joined to the path.
  [[nodiscard]] HttpRequest to_http() const;
  /// Where this request overrides the client's settings.
  [[nodiscard]] const CallOptions& options() const { return call_; }
  /// What is tried, as in `get deployments.apps "web/blog"`.
  [[nodiscard]] std::string describe() const { return verb_ + ' ' + subject_; }
  /// Whether it is for Secrets, whose data a server may repeat in an error.
  [[nodiscard]] bool is_for_secrets() const { return secrets_; }

  /// For the library's own use: a body in protobuf, and its type.
  RestRequest& detail_protobuf_body(const detail::TypeTable& table, const void* object);
  [[nodiscard]] const detail::TypeTable* detail_protobuf_table() const { return protobuf_table_; }
  /// For the library's own use: what only the body says is entered here.
  [[nodiscard]] detail::RequestSubject& detail_subject() { return http_.detail_subject; }

 private:
  HttpRequest http_;
  std::string query_;
  CallOptions call_;
  std::string verb_;
  std::string subject_;
  const detail::TypeTable* protobuf_table_ = nullptr;
  bool secrets_ = false;
};

/// A successful response, read to its end: its `status`, which is 2xx, its `headers` and its whole
/// `body`.
struct RestResponse {
  int status = 0;
  Headers headers{};
  std::string body{};
};

}  // namespace kubeloop
