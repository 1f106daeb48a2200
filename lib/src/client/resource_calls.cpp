// The half of ResourceAccess that sends requests and reads their replies.
#include <kubeloop/client/detail/resource_access.hpp>
#include <kubeloop/object/codec.hpp>

#include "base/quote.hpp"
#include "client/decoded_object.hpp"
#include "client/framing.hpp"
#include "client/receive_object.hpp"
#include "client/reply_status.hpp"
#include "client/rest_session.hpp"
#include "client/wire_watch.hpp"
#include "object/protobuf.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {
namespace {

ObjectWeight decode_reply(const RestResponse& response, const TypeTable& table,
                          const ApiResource& resource, void* result) {
  WireObject wire{.encoding = encoding_of(response.headers), .bytes = response.body};
  if (wire.encoding == Encoding::protobuf) {
    const Envelope envelope = open_envelope(response.body);
    check_kind(table, envelope.api_version, envelope.kind);
    wire.bytes = envelope.raw;
  }
  return decode_and_weigh(wire, table, resource, result);
}

Task<> receive_into(ResourceAccess access, RestRequest request, const TypeTable& table,
                    void* result, ObjectWeight* weight = nullptr) {
  const std::string attempt = request.describe();
  const RestResponse response = co_await access.client().send(std::move(request));
  try {
    const ObjectWeight decoded = decode_reply(response, table, access.resource(), result);
    if (weight != nullptr) *weight = decoded;
  } catch (const DecodeError& error) {
    throw DecodeError("the server accepted the request to " + attempt + ", but " + error.what());
  }
}

Task<std::shared_ptr<const void>> find_object(ResourceAccess access, RestRequest request) {
  try {
    const TypeTable& table = access.table();
    const std::shared_ptr<void> object = table.make();
    ObjectWeight weight;
    co_await receive_into(access, std::move(request), table, object.get(), &weight);
    co_return access.client().detail_pinned(with_excess_counted(object, table, weight));
  } catch (const ApiError& error) {
    if (means_no_such_object(error)) co_return nullptr;
    throw;
  }
}

void add_remove_options(RestRequest& request, const RemoveOptions& options) {
  static constexpr std::array policies{"Background", "Foreground", "Orphan"};
  DeleteOptions body;
  if (options.propagation) {
    body.propagation_policy = policies.at(static_cast<std::size_t>(*options.propagation));
  }
  if (options.grace_period) body.grace_period_seconds = options.grace_period->count();
  if (!options.uid.empty()) body.preconditions.ensure().uid = options.uid;
  if (!options.resource_version.empty()) {
    body.preconditions.ensure().resource_version = options.resource_version;
  }
  if (options.dry_run) body.dry_run = {"All"};
  request.detail_subject().dry_run = options.dry_run;
  request.body(to_json(body)).options(options.call);
}

Task<Removed> remove_object(ResourceAccess access, RestRequest request) {
  RestResponse response;
  try {
    response = co_await access.client().send(std::move(request));
  } catch (const ApiError& error) {
    if (means_no_such_object(error)) co_return Removed{};
    throw;
  }
  if (const std::optional<Status> status = status_in(response.body)) {
    co_return Removed{.found = true, .uid = status->details ? status->details->uid : ""};
  }
  const std::shared_ptr<void> object = access.table().make();
  decode_reply(response, access.table(), access.resource(), object.get());
  co_return Removed{
      .found = true, .uid = metadata_of(access.table(), object.get()).uid, .object = object};
}

/// The reply lists every deleted object, so it is read and dropped piece by piece.
Task<> discard_body(HttpResponse& response) {
  while (!(co_await response.body->read()).empty()) {
  }
}

Task<ListMeta> read_list_page(RestClient client, RestRequest request, ListSink& sink) {
  ListMeta metadata;
  co_await RestSession::perform(
      std::move(client), std::move(request), RestSession::Call::incremental,
      [&](HttpResponse& response) -> Task<> {
        const auto splitter = make_list_splitter(encoding_of(response.headers), sink);
        while (true) {
          std::string_view bytes = co_await response.body->read();
          if (bytes.empty()) break;
          while (!bytes.empty()) splitter->feed(take_slice(bytes));
        }
        metadata = splitter->finish();
      });
  co_return metadata;
}

Task<Listed> read_all_pages(ResourceAccess access, ListOptions options, ListSink& sink) {
  Listed listed{.metadata = co_await access.list_page(options, "", sink)};
  while (!listed.metadata.continue_.empty()) {
    listed.paged = true;
    const std::string token = std::move(listed.metadata.continue_);
    try {
      listed.metadata = co_await access.list_page(options, token, sink);
      if (listed.metadata.continue_ != token) continue;
      throw DecodeError("cannot list " + printable(access.resource().qualified_plural()) +
                        ": the server sends the same page again and again");
    } catch (const ApiError& error) {
      if (!error.is_expired() || options.page_size == 0) throw;
    }
    sink.restart();
    options.page_size = 0;
    listed.metadata = co_await access.list_page(options, "", sink);
  }
  co_return listed;
}

}  // namespace

Task<std::shared_ptr<const void>> receive_object(ResourceAccess access, RestRequest request) {
  const std::shared_ptr<void> object = access.table().make();
  co_await access.receive(std::move(request), access.table(), object.get());
  co_return object;
}

Task<> ResourceAccess::receive(RestRequest request, const TypeTable& result_table,
                               void* result) const {
  return receive_into(*this, std::move(request), result_table, result);
}

Task<std::shared_ptr<const void>> ResourceAccess::find(const ObjectKey& key,
                                                       const GetOptions& options) const {
  return find_object(*this, get(key, options));
}

RestRequest ResourceAccess::removal(const ObjectKey& key, const RemoveOptions& options) const {
  RestRequest built = request(HttpMethod::delete_, key);
  add_remove_options(built, options);
  return built;
}

Task<Removed> ResourceAccess::remove(const ObjectKey& key, const RemoveOptions& options) const {
  return remove_object(*this, removal(key, options));
}

RestRequest ResourceAccess::collection(HttpMethod method, const Selector& labels,
                                       const FieldSelector& fields) const {
  RestRequest built(method, *resource_, {.namespace_ = namespace_});
  if (!labels.empty()) built.query("labelSelector", labels.to_string());
  if (!fields.empty()) built.query("fieldSelector", fields.to_string());
  return built;
}

Task<> ResourceAccess::remove_all(const Selector& labels, const FieldSelector& fields,
                                  const RemoveOptions& options) const {
  if (resource_->scope == Scope::namespaced && namespace_.empty()) {
    throw InvalidArgument("cannot delete " + printable(resource_->qualified_plural()) +
                          " in all namespaces at once. Name one when you make the client.");
  }
  RestRequest built = collection(HttpMethod::delete_, labels, fields);
  add_remove_options(built, options);
  return RestSession::perform(client_, std::move(built), RestSession::Call::incremental,
                              &discard_body);
}

RestRequest ResourceAccess::list_request(const ListOptions& options, std::string_view token) const {
  if (options.page_size < 0) throw InvalidArgument("a list's page_size cannot be negative");
  RestRequest built = collection(HttpMethod::get, options.labels, options.fields);
  built.verb("list").header("Accept", accept(*table_, true)).options(options.call);
  if (options.page_size > 0) built.query("limit", std::to_string(options.page_size));
  if (!token.empty()) {
    built.query("continue", token);
  } else if (!options.resource_version.empty()) {
    built.query("resourceVersion", options.resource_version);
  }
  // With a limit and no match, a server would list at exactly that old version.
  const bool needs_match =
      options.page_size > 0 && !options.resource_version.empty() && options.resource_version != "0";
  if (token.empty() && (options.version_match != VersionMatch::unset || needs_match)) {
    built.query("resourceVersionMatch",
                options.version_match == VersionMatch::exact ? "Exact" : "NotOlderThan");
  }
  return built;
}

Task<ListMeta> ResourceAccess::list_page(const ListOptions& options, std::string_view token,
                                         ListSink& sink) const {
  return read_list_page(client_, list_request(options, token), sink);
}

Task<Listed> ResourceAccess::list(const ListOptions& options, ListSink& sink) const {
  return read_all_pages(*this, options, sink);
}

RestRequest ResourceAccess::watch_request(const WatchOptions& options) const {
  RestRequest built = collection(HttpMethod::get, options.labels, options.fields);
  built.verb("watch").header("Accept", accept(*table_, false)).options(options.call);
  built.query("watch", "true");
  if (!options.resource_version.empty()) built.query("resourceVersion", options.resource_version);
  if (options.bookmarks || options.send_initial_events) built.query("allowWatchBookmarks", "true");
  if (options.send_initial_events) {
    built.query("sendInitialEvents", "true").query("resourceVersionMatch", "NotOlderThan");
  }
  if (options.duration != forever) {
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(options.duration).count();
    built.query("timeoutSeconds", std::to_string(std::max<std::int64_t>(seconds, 1)));
  }
  return built;
}

Task<std::unique_ptr<WireWatch>> ResourceAccess::watch(const WatchOptions& options) const {
  return open_watch(client_, watch_request(options), options.duration);
}

}  // namespace kubeloop::detail
