#include "conformance/server.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <kubeloop/object/json.hpp>
#include <stdexcept>

#include "conformance/resources.hpp"

namespace kubeloop::conformance {
namespace {

/// A short path, taken apart.
struct ShortPath {
  explicit ShortPath(std::string_view path)
      : query(path.substr(std::min(path.find('?'), path.size()))) {
    path.remove_suffix(query.size());
    plural = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(plural.size() + 1, path.size()));
    name = path.substr(0, path.find('/'));
  }

  /// What every body for this path starts from.
  [[nodiscard]] Document identity() const {
    const Resource& resource = resource_named(plural);
    JsonObject object{{"apiVersion", resource.api_version}, {"kind", resource.kind}};
    if (!name.empty()) object["metadata"] = JsonObject{{"name", name}};
    return Document::of(std::move(object));
  }

  std::string query;
  std::string plural;
  std::string name;
};

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string with_parameter(const std::string& path, const std::string& parameter) {
  return path + (path.find('?') == std::string::npos ? "?" : "&") + parameter;
}

template <class T>
T result_on(Backend& backend, Task<T> task) {
  return detail::result_of(std::move(task), [&](Task<> inner) { backend.run(std::move(inner)); });
}

Task<> drop_on_loop(std::unique_ptr<BodyReader>& body) {
  body.reset();
  co_return;
}

Task<std::string> read_and_drop(std::unique_ptr<BodyReader> body) {
  co_return co_await read_all(*body, std::size_t{1} << 26U);
}

Task<std::string> read_copy(BodyReader& body) { co_return co_await body.read(); }

}  // namespace

std::string Reply::outcome() const {
  return code < 400 || !has("reason") ? std::to_string(code)
                                      : fmt::format("{} {}", code, (*this)["reason"].text());
}

std::string Reply::invalid() const {
  if (code != 422 || !has("details/causes")) return outcome();
  std::set<std::string> fields;
  const Document named = (*this)["details/causes"].each("field");
  for (const Json& field : named.json().as_array()) {
    // A custom resource's failure can end with a remark that is about no field.
    if (field.is_string() && field != "<nil>") fields.emplace(field.get_string());
  }
  return fmt::format("{}", fmt::join(fields, " "));
}

std::string Reply::header(std::string_view name) const {
  return fmt::format("{}", fmt::join(headers.get_all(name), "\n"));
}

Stream::~Stream() { backend_.run(drop_on_loop(body_)); }

bool Stream::read_more() {
  const std::string more = result_on(backend_, read_copy(*body_));
  unread_ += more;
  return !more.empty();
}

std::string Stream::take(std::size_t count) {
  while (unread_.size() < count && read_more()) {
  }
  std::string bytes = unread_.substr(0, count);
  unread_.erase(0, count);
  return bytes;
}

Document Stream::event() {
  while (unread_.find('\n') == std::string::npos) {
    if (!read_more()) return {};
  }
  const std::string line = take(unread_.find('\n') + 1);
  UNSCOPED_INFO("event: " << line.substr(0, 600));
  return Document::of(parse_json(line));
}

std::string Stream::next() {
  const Document got = event();
  if (!got.has("type")) return "end";
  const Document name = got["object/metadata/name"];
  return got["type"].text() + (name.json().is_string() ? " " + name.text() : "");
}

Server::Server() {
  space_ = given("namespaces", "metadata: {generateName: rule-}")["metadata/name"].text();
}

std::string Server::expand(std::string path) {
  if (!path.starts_with('/')) {
    const Resource& resource = resource_named(ShortPath(path).plural);
    install(resource.plural);
    path = fmt::format("/{}/{}/{}{}", resource.api_version == "v1" ? "api" : "apis",
                       resource.api_version, resource.namespaced ? "namespaces/$ns/" : "", path);
  }
  return replaced(replaced(path, "$ns", space_), " ", "%20");
}

HttpResponse Server::start(const RawRequest& request) {
  HttpRequest http{.method = request.method,
                   .target = expand(request.path),
                   .body = replaced(request.body, "$ns", space_)};
  http.headers.set("User-Agent", "conformance/1.0");
  http.headers.set("Accept", request.accept);
  if (!request.content_type.empty()) http.headers.set("Content-Type", request.content_type);
  return result_on(*backend_, backend_->round_tripper().round_trip(std::move(http)));
}

Reply Server::send(const RawRequest& request) {
  HttpResponse response = start(request);
  Reply reply;
  reply.code = response.status;
  reply.headers = std::move(response.headers);
  reply.bytes = result_on(*backend_, read_and_drop(std::move(response.body)));
  if (reply.header("Content-Type").starts_with("application/json")) {
    static_cast<Document&>(reply) = Document::of(parse_json(reply.bytes));
  }
  UNSCOPED_INFO(to_string(request.method) << ' ' << request.path << " -> " << reply.code << ' '
                                          << (reply.code < 400 ? "" : reply.bytes.substr(0, 800)));
  return reply;
}

Reply Server::send_json(HttpMethod method, const std::string& path, const std::string& type,
                        const Document& body) {
  return send({.method = method,
               .path = path,
               .content_type = "application/" + type,
               .body = write_json(body.json())});
}

Reply Server::get(const std::string& path, const std::string& accept) {
  return send({.path = path, .accept = accept});
}

Reply Server::create(const std::string& path, const Document& changes) {
  if (path.starts_with('/')) return send_json(HttpMethod::post, path, "json", changes);
  const ShortPath parts(path);
  return send_json(HttpMethod::post, parts.plural + parts.query, "json",
                   parts.identity().with(sample(parts.plural)).with(changes));
}

Document Server::given(const std::string& path, const Document& changes) {
  const Reply reply = create(path, changes);
  if (reply.code != 201) throw std::runtime_error("cannot create " + path + ": " + reply.bytes);
  return Document::of(reply.json());
}

Reply Server::update(const std::string& path, const Document& object) {
  return send_json(HttpMethod::put, path, "json", object);
}

Reply Server::merge(const std::string& path, const Document& patch) {
  return send_json(HttpMethod::patch, path, "merge-patch+json", patch);
}

Reply Server::json_patch(const std::string& path, const Document& patch) {
  return send_json(HttpMethod::patch, path, "json-patch+json", patch);
}

Reply Server::strategic(const std::string& path, const Document& patch) {
  return send_json(HttpMethod::patch, path, "strategic-merge-patch+json", patch);
}

Reply Server::apply(const std::string& path, const std::string& manager, const Document& fields) {
  return send_json(HttpMethod::patch, with_parameter(path, "fieldManager=" + manager),
                   "apply-patch+yaml", ShortPath(path).identity().with(fields));
}

Reply Server::remove(const std::string& path, const Document& options) {
  if (options.json().is_null()) return send({.method = HttpMethod::delete_, .path = path});
  return send_json(HttpMethod::delete_, path, "json", options);
}

Stream Server::watch(const std::string& path, const std::string& accept) {
  HttpResponse response = start({.path = with_parameter(path, "watch=true"), .accept = accept});
  if (response.status != 200) {
    throw std::runtime_error("cannot watch " + path + ": " +
                             result_on(*backend_, read_and_drop(std::move(response.body))));
  }
  return {*backend_, std::move(response.body)};
}

bool Server::vanishes(const std::string& path) {
  return eventually([&] { return get(path).code == 404; });
}

void Server::await_collector() {
  given("configmaps/garbage",
        "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}");
  if (!vanishes("configmaps/garbage")) throw std::runtime_error("garbage is not being collected");
}

void Server::compact() {
  given("secrets", "metadata: {generateName: filler-}");
  backend_->compact(given("secrets", "metadata: {generateName: filler-}").version());
}

void Server::install(std::string_view plural) {
  const Resource& resource = resource_named(plural);
  if (resource.definition.empty() || !installed_.insert(resource.plural).second) return;
  const std::string name(plural);
  const Document spec(std::string(resource.definition));
  const Reply reply =
      create("customresourcedefinitions",
             Document("metadata: {name: " + name + ".example.com}").with("spec", spec));
  if (reply.code == 409) return;
  const auto served = [&] {
    return exists(name) && get("/apis/example.com/v1")["resources"].find("name", name).has("kind");
  };
  if (reply.code != 201 || !eventually(served)) {
    throw std::runtime_error("cannot install " + name + ": " + reply.bytes);
  }
  backend_->notice_new_kinds();
}

Document sample(std::string_view plural) { return std::string(resource_named(plural).sample); }

Document owned_by(const std::vector<Document>& owners, const Document& more) {
  JsonArray references;
  for (const Document& owner : owners) {
    references.push_back(more.with("apiVersion", owner["apiVersion"])
                             .with("kind", owner["kind"])
                             .with("name", owner["metadata/name"])
                             .with("uid", owner.uid())
                             .json());
  }
  return Document().with("metadata/ownerReferences", Document::of(std::move(references)));
}

}  // namespace kubeloop::conformance
