#pragma once

#include <kubeloop/client/detail/resource_access.hpp>
#include <kubeloop/client/watch_stream.hpp>
#include <kubeloop/object/extract.hpp>

namespace kubeloop {

/// The objects of a list, or of one page of it.
template <Object T>
struct List {
  /// `resource_version` is where a watch can go on, and `continue_` where the next page begins.
  ListMeta metadata{};
  /// In the order in which the server sent them.
  std::vector<T> items{};
};

/// What came of a delete.
template <Object T>
struct Removal {
  /// False if there was no such object.
  bool found = false;
  /// Which object it was. `wait_until_gone` takes this, to tell it from a new one of the same name.
  std::string uid{};
  /// Its last state, if the server sent it. It always does when finalizers or a grace period keep
  /// the object for now.
  Ref<T> object{};
};

/// Reads and writes one kind on the server, with no cache. `Client::resource` makes one; it is
/// cheap to copy.
///
/// If it was made with a namespace, names and objects are in that namespace. If not, lists and
/// watches span all namespaces, and an object must name its own.
///
/// Arguments are encoded or copied before a call returns, so a task may be stored and awaited
/// later. Writes give the object as the server then holds it. Failures are as for
/// `RestClient::send`.
template <detail::CheckedObject T>
class ResourceClient {
 public:
  explicit ResourceClient(detail::ResourceAccess access) : access_(std::move(access)) {}

  /// The kind that this client is for, and where the server keeps it.
  [[nodiscard]] const ApiResource& resource() const { return access_.resource(); }
  /// The same kind in another namespace.
  [[nodiscard]] ResourceClient in(std::string namespace_name) const {
    return ResourceClient(access_.in(std::move(namespace_name)));
  }

  /// Reads one object. Throws an ApiError that `is_not_found()` if there is no such object.
  Task<T> get(std::string_view name, const GetOptions& options = {}) const {
    return receive(access_.get(key(name), options));
  }
  /// Like `get`, but null if there is no such object.
  Task<Ref<T>> find(std::string_view name, const GetOptions& options = {}) const {
    return detail::typed<T>(access_.find(key(name), options));
  }

  /// Every matching object at one resourceVersion, fetched in pages.
  Task<List<T>> list(const ListOptions& options = {}) const {
    return collect(access_, options, std::nullopt);
  }
  /// One page. `token` is empty, or the `metadata.continue_` of the page before.
  Task<List<T>> list_page(const ListOptions& options, std::string token = {}) const {
    return collect(access_, options, std::move(token));
  }
  /// Opens one watch, which ends with its connection. To follow a kind for good, use an Informer.
  Task<WatchStream<T>> watch(const WatchOptions& options = {}) const {
    return stream(access_.watch(options), resource());
  }

  /// Stores a new object. Throws an ApiError that `is_already_exists()` if its name is taken.
  Task<T> create(const T& object, const WriteOptions& options = {}) const
    requires WholeObject<T>
  {
    return receive(access_.create(&object, options));
  }

  /// Replaces the object; a conflict if it changed since it was read. What a struct of your own has
  /// no member for, or a cache has trimmed, is kept: such an object is read from the server first.
  Task<T> update(const T& object, const WriteOptions& options = {}) const
    requires WholeObject<T>
  {
    return receive(access_.update(&object, &detail::copy_of<T>, detail::Part::main, options));
  }
  /// Sends only what differs; a conflict if it changed since `before` was read. A changed list goes
  /// whole, so the object is read first if the list's items may have fields that `before` lacks. If
  /// the list keeps a newer server's protobuf fields, the whole object is sent.
  Task<T> update(const T& before, const T& after, const WriteOptions& options = {}) const {
    return receive(
        access_.update(&before, &after, &detail::copy_of<T>, detail::Part::main, options));
  }
  /// Like `update`, through the status subresource. The server ignores changes to the spec.
  Task<T> update_status(const T& object, const WriteOptions& options = {}) const
    requires WholeObject<T>
  {
    return receive(access_.update(&object, &detail::copy_of<T>, detail::Part::status, options));
  }
  Task<T> update_status(const T& before, const T& after, const WriteOptions& options = {}) const
    requires WholeObject<T>
  {
    return receive(
        access_.update(&before, &after, &detail::copy_of<T>, detail::Part::status, options));
  }

  /// Changes the object as the patch says, whatever its version, unless the patch itself names a
  /// resourceVersion.
  Task<T> patch(std::string_view name, const Patch& patch, const WriteOptions& options = {}) const {
    return receive(access_.patch(key(name), patch, "", options));
  }
  /// Like `patch`, through the status subresource.
  Task<T> patch_status(std::string_view name, const Patch& patch,
                       const WriteOptions& options = {}) const {
    return receive(access_.patch(key(name), patch, "status", options));
  }

  /// Server-side apply: creates the object, or makes the fields that are set in it so. An object
  /// that was read from a server is refused, since it would claim every field: see `extract`.
  Task<T> apply(const T& object, const ApplyOptions<T>& options = {}) const
    requires WholeObject<T>
  {
    return apply_part(object, detail::Part::main, options);
  }
  /// Like `apply`, through the status subresource. The object must exist.
  Task<T> apply_status(const T& object, const ApplyOptions<T>& options = {}) const
    requires WholeObject<T>
  {
    return apply_part(object, detail::Part::status, options);
  }
  /// Applies what `extract` gave, with the changes made to it since.
  Task<T> apply(const Extracted<T>& part, const ApplyOptions<T>& options = {}) const
    requires WholeObject<T>
  {
    return apply_part(part, detail::Part::main, options);
  }
  /// The same for what `extract` gave for the subresource "status".
  Task<T> apply_status(const Extracted<T>& part, const ApplyOptions<T>& options = {}) const
    requires WholeObject<T>
  {
    return apply_part(part, detail::Part::status, options);
  }

  /// Deletes the object. That it is already gone is no error.
  Task<Removal<T>> remove(std::string_view name, const RemoveOptions& options = {}) const {
    return removal(access_.remove(key(name), options));
  }
  /// Deletes every matching object of the namespace. Selectors that are both empty, as one made
  /// from an empty map is, throw InvalidArgument.
  Task<> remove_all(const Selector& labels, const FieldSelector& fields = {},
                    const RemoveOptions& options = {}) const {
    if (labels.empty() && fields.empty()) {
      throw InvalidArgument("remove_all was given no selector. To delete every " + resource().kind +
                            ", call remove_everything.");
    }
    return access_.remove_all(labels, fields, options);
  }
  /// Deletes every object of the namespace, or of a cluster-scoped kind.
  Task<> remove_everything(const RemoveOptions& options = {}) const {
    return access_.remove_all({}, {}, options);
  }

  /// Reads any subresource, as in `get_subresource<Scale>("web", "scale")`.
  template <class Out>
  Task<Out> get_subresource(std::string_view name, std::string_view subresource,
                            const CallOptions& options = {}) const {
    return receive<Out>(access_.request(HttpMethod::get, key(name), subresource).options(options));
  }
  /// Posts to any subresource, as in
  /// `create_subresource<Status>("web-0", "eviction", Eviction{...})`.
  template <class Out, class In>
  Task<Out> create_subresource(std::string_view name, std::string_view subresource, const In& body,
                               const WriteOptions& options = {}) const {
    return receive<Out>(access_.submit(HttpMethod::post, key(name), subresource,
                                       *detail::table_of<In>(), &body, options));
  }
  /// Replaces any subresource with `body`. If that is a struct of your own with `metadata`, it is
  /// read first, as for `update`.
  template <class Body>
  Task<Body> update_subresource(std::string_view name, std::string_view subresource,
                                const Body& body, const WriteOptions& options = {}) const {
    return receive<Body>(access_.replace(key(name), subresource, *detail::table_of<Body>(), &body,
                                         &detail::copy_of<Body>, options));
  }
  /// Patches any subresource, and reads the reply as an Out.
  template <class Out>
  Task<Out> patch_subresource(std::string_view name, std::string_view subresource,
                              const Patch& patch, const WriteOptions& options = {}) const {
    return receive<Out>(access_.patch(key(name), patch, subresource, options));
  }

  /// For the library's own use.
  [[nodiscard]] const detail::ResourceAccess& detail_access() const { return access_; }

 private:
  static ObjectKey key(std::string_view name) { return {.name = std::string(name)}; }

  template <class Out = T>
  Task<Out> receive(RestRequest request) const {
    return detail::receive<Out>(access_, std::move(request));
  }

  template <class Out = T>
  Task<Out> receive(detail::Update update) const {
    return detail::receive<Out>(access_, std::move(update));
  }

  Task<T> apply_part(const T& object, detail::Part part, const ApplyOptions<T>& options) const {
    return receive(access_.apply(
        access_.configuration(&object, part, detail::chains_of(options.zeros)), part, options.force,
        {.field_manager = options.field_manager,
         .dry_run = options.dry_run,
         .call = options.call}));
  }

  Task<T> apply_part(const Extracted<T>& object, detail::Part part,
                     const ApplyOptions<T>& options) const {
    return receive(access_.apply(
        object.detail_configuration(detail::chains_of(options.zeros)), part, options.force,
        {.field_manager = options.field_manager.empty() ? object.manager() : options.field_manager,
         .dry_run = options.dry_run,
         .call = options.call}));
  }

  static Task<List<T>> collect(detail::ResourceAccess access, ListOptions options,
                               std::optional<std::string> token) {
    struct Sink final : detail::ListSink {
      explicit Sink(const ApiResource& listed) : resource(listed) {}
      void add(const detail::WireObject& item) override {
        detail::decode_list_item(item, *detail::table_of<T>(), resource, &list.items.emplace_back(),
                                 excess);
      }
      void restart() override {
        list.items.clear();
        excess = 0;
      }

      const ApiResource& resource;
      List<T> list;
      std::size_t excess = 0;
    } sink(access.resource());
    if (token) {
      sink.list.metadata = co_await access.list_page(options, *token, sink);
    } else {
      const detail::Listed listed = co_await access.list(options, sink);
      sink.list.metadata = listed.metadata;
    }
    co_return std::move(sink.list);
  }

  static Task<WatchStream<T>> stream(Task<std::unique_ptr<detail::WireWatch>> opening,
                                     ApiResource watched) {
    co_return WatchStream<T>(co_await std::move(opening), std::move(watched));
  }

  static Task<Removal<T>> removal(Task<detail::Removed> removing) {
    detail::Removed removed = co_await std::move(removing);
    co_return Removal<T>{.found = removed.found,
                         .uid = std::move(removed.uid),
                         .object = std::static_pointer_cast<const T>(removed.object)};
  }

  detail::ResourceAccess access_;
};

}  // namespace kubeloop
