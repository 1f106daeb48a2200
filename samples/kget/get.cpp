// The requests are made with the REST builder, since kget prints exactly what the server sent.
#include "get.hpp"

#include <iostream>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/object/codec.hpp>

#include "printer.hpp"

namespace kget {
namespace {

using namespace kubeloop;
using namespace std::chrono_literals;

class Getter {
 public:
  Getter(RestClient client, ApiResource resource, Query query)
      : client_(std::move(client)),
        resource_(std::move(resource)),
        query_(std::move(query)),
        printer_(resource_, query_.format, is_namespaced() && query_.all_namespaces) {
    if (is_namespaced() && !query_.all_namespaces) namespace_ = client_.default_namespace();
    if (is_namespaced() && query_.all_namespaces && !query_.name.empty()) {
      throw InvalidArgument("a name needs one namespace. Use -n instead of -A");
    }
  }

  Task<> run() {
    if (!query_.name.empty()) {
      const RestResponse reply = co_await client_.send(request(query_.name));
      if (!query_.watch) {
        printer_.add(parse_json(reply.body));
        co_return printer_.flush();
      }
    }
    co_await list();
    if (query_.watch) {
      printer_.flush();
      co_return co_await watch_until_limit();
    }
    if (printer_.empty() && query_.format.empty()) {
      std::cerr << "No resources found"
                << (namespace_.empty() ? "" : " in " + namespace_ + " namespace.") << '\n';
    }
    printer_.flush_as_list();
  }

 private:
  [[nodiscard]] bool is_namespaced() const { return resource_.scope == Scope::namespaced; }

  [[nodiscard]] RestRequest request(const std::string& name) const {
    RestRequest built(HttpMethod::get, resource_, {.namespace_ = namespace_, .name = name});
    if (query_.format.empty()) {
      built.header("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io,application/json");
    }
    return built;
  }

  [[nodiscard]] RestRequest collection(std::string_view verb) const {
    RestRequest built = request("").verb(verb);
    if (!query_.selector.empty()) built.query("labelSelector", query_.selector);
    if (!query_.name.empty()) {
      built.query("fieldSelector", FieldSelector::equals("metadata.name", query_.name).to_string());
    }
    return built;
  }

  Task<> list() {
    std::string token;
    do {
      RestRequest page = collection("list").query("limit", "500");
      if (!token.empty()) page.query("continue", token);
      const Json reply = parse_json((co_await client_.send(std::move(page))).body);
      printer_.add(reply);
      token = text_at(reply, "/metadata/continue");
      version_ = text_at(reply, "/metadata/resourceVersion");
    } while (!token.empty());
  }

  Task<> watch_until_limit() {
    const TimePoint end = client_.loop().after(query_.watch_limit);
    try {
      co_await with_timeout(query_.watch_limit, watch_forever());
    } catch (const TimeoutError&) {
      if (client_.loop().now() < end) throw;
    }
  }

  /// Servers end every watch after a while. The next goes on from the last version seen.
  Task<> watch_forever() {
    while (true) {
      RestRequest opening = collection("watch");
      opening.query("watch", "true").query("resourceVersion", version_);
      opening.query("allowWatchBookmarks", "true");
      const HttpResponse response = co_await client_.open(opening);
      std::string pending;
      for (std::string_view bytes; !(bytes = co_await response.body->read()).empty();) {
        pending += bytes;
        for (std::size_t end = 0; (end = pending.find('\n')) != std::string::npos;) {
          print_event(parse_json(pending.substr(0, end)), opening);
          pending.erase(0, end + 1);
        }
        if (pending.size() > max_reply_size) throw DecodeError("a watch event is too long");
      }
      co_await sleep_for(1s);
    }
  }

  void print_event(const Json& event, const RestRequest& opening) {
    const std::string type = text_at(event, "/type");
    if (type == "ERROR") throw ApiError(from_json<Status>(event.at("object")), opening.describe());
    version_ = text_at(event, "/object/metadata/resourceVersion");
    if (type == "BOOKMARK") return;
    printer_.add(event.at("object"));
    printer_.flush();
  }

  RestClient client_;
  ApiResource resource_;
  Query query_;
  Printer printer_;
  std::string namespace_;
  std::string version_;
};

}  // namespace

Task<> get(RestClient client, RestMapper mapper, Query query) {
  const ApiResource resource = co_await mapper.resource_named(query.resource);
  std::exception_ptr not_found;
  try {
    co_return co_await Getter(client, resource, query).run();
  } catch (const ApiError& error) {
    if (!error.is_not_found()) throw;
    not_found = std::current_exception();
  }
  // The cache on disk may be older than a change to a CRD.
  co_await mapper.discovery().refresh();
  const ApiResource current = co_await mapper.resource_named(query.resource);
  if (current == resource) std::rethrow_exception(not_found);
  co_await Getter(client, current, query).run();
}

}  // namespace kget
