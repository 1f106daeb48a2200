#pragma once

#include <filesystem>
#include <kubeloop/client/client.hpp>
#include <kubeloop/controller/context.hpp>
#include <kubeloop/harness/records.hpp>

namespace kubeloop::fake {

namespace harness {
class DirectAccess;
}

/// A test's own reads and writes of one API server, be it fake or real.
///
/// They go straight to the server, and throw ApiError as a client's do. The CRD of a custom kind,
/// and the namespace of a new object, are made when first needed.
class Objects {
 public:
  Objects() = default;
  Objects(const Objects&) = delete;
  Objects& operator=(const Objects&) = delete;
  virtual ~Objects() = default;

  /// Stores a new object, and gives it as the server then holds it.
  template <WholeObject T>
  T create(const T& object) {
    return send<T>(Verb::create, object);
  }
  /// `update` replaces the object, and `update_status` its status. Either is a conflict if the
  /// object changed since it was read, so `edit` is mostly easier.
  template <WholeObject T>
  T update(const T& object) {
    return send<T>(Verb::update, object);
  }
  template <WholeObject T>
  T update_status(const T& object) {
    return send<T>(Verb::update_status, object);
  }
  /// Reads the object, lets `change` at it, and writes it back, its status too.
  template <Resource T>
  T edit(const ObjectKey& key, const std::type_identity_t<std::function<void(T&)>>& change) {
    const T before = get<T>(key);
    T after = before;
    change(after);
    T written{};
    write_edit(*kubeloop::detail::table_of<T>(), &before, &after, &written);
    return written;
  }
  template <Resource T>
  T edit(const kubeloop::detail::Name auto& name,
         const std::type_identity_t<std::function<void(T&)>>& change) {
    return edit<T>(named(name), change);
  }
  /// Deletes the object as a user would, so one with finalizers stays until they are removed.
  template <Resource T>
  void remove(const ObjectKey& key, Propagation propagation = Propagation::background) {
    remove_object(*kubeloop::detail::table_of<T>(), key, propagation);
  }
  template <Resource T>
  void remove(const kubeloop::detail::Name auto& name,
              Propagation propagation = Propagation::background) {
    remove<T>(named(name), propagation);
  }
  /// Creates every object of a manifest, in order, with its status. One that exists is replaced.
  void load_yaml(std::string_view manifest);
  /// The same for a file.
  void load_file(const std::filesystem::path& manifest);
  /// For a custom kind that nothing else brings in, such as that of an optional View.
  template <Resource T>
  void install() {
    install_kind(*kubeloop::detail::table_of<T>());
  }

  /// Reads one object. Throws an ApiError that `is_not_found()` if there is none.
  template <Resource T>
  [[nodiscard]] T get(const ObjectKey& key) {
    return *std::static_pointer_cast<const T>(read(*kubeloop::detail::table_of<T>(), key, true));
  }
  template <Resource T>
  [[nodiscard]] T get(const kubeloop::detail::Name auto& name) {
    return get<T>(named(name));
  }
  /// Like `get`, but null if there is no such object.
  template <Resource T>
  [[nodiscard]] Ref<T> find(const ObjectKey& key) {
    return std::static_pointer_cast<const T>(read(*kubeloop::detail::table_of<T>(), key, false));
  }
  template <Resource T>
  [[nodiscard]] Ref<T> find(const kubeloop::detail::Name auto& name) {
    return find<T>(named(name));
  }
  /// The matching objects of all namespaces, sorted by key.
  template <Resource T>
  [[nodiscard]] std::vector<T> list(const Selector& labels = {}) {
    std::vector<T> objects;
    read_all(*kubeloop::detail::table_of<T>(), labels,
             [&objects] { return &objects.emplace_back(); });
    return objects;
  }

  /// Writes the status of a Deployment, a StatefulSet or a Job, whatever its Pods do.
  template <Resource T>
  void make_ready(const ObjectKey& key) {
    set_workload(resource_of<T>(), key, true);
  }
  template <Resource T>
  void make_ready(const kubeloop::detail::Name auto& name) {
    make_ready<T>(named(name));
  }
  /// Writes the status of a workload that has failed. It stays so until its spec changes, or
  /// `make_ready`.
  template <Resource T>
  void make_failed(const ObjectKey& key) {
    set_workload(resource_of<T>(), key, false);
  }
  template <Resource T>
  void make_failed(const kubeloop::detail::Name auto& name) {
    make_failed<T>(named(name));
  }

  /// The Events on the server, oldest first.
  [[nodiscard]] std::vector<RecordedEvent> events();
  /// A client with every permission, for tasks that the cluster's `run` runs.
  [[nodiscard]] virtual Client client() const = 0;

 private:
  enum class Verb : std::uint8_t { create, update, update_status };

  static ObjectKey named(std::string_view name) { return {.name = std::string(name)}; }

  template <WholeObject T>
  T send(Verb verb, const T& object) {
    T written{};
    write(verb, *kubeloop::detail::table_of<T>(), &object, &written);
    return written;
  }

  void write(Verb verb, const kubeloop::detail::TypeTable& table, const void* object,
             void* written);
  void write_edit(const kubeloop::detail::TypeTable& table, const void* before, const void* after,
                  void* written);
  void remove_object(const kubeloop::detail::TypeTable& table, const ObjectKey& key,
                     Propagation propagation);
  void load(const std::vector<DynamicObject>& objects);
  void install_kind(const kubeloop::detail::TypeTable& table);
  std::shared_ptr<const void> read(const kubeloop::detail::TypeTable& table, const ObjectKey& key,
                                   bool required);
  void read_all(const kubeloop::detail::TypeTable& table, const Selector& labels,
                const std::function<void*()>& append);
  void set_workload(const ApiResource& resource, const ObjectKey& name, bool ready);
  ApiResource served_resource(const kubeloop::detail::TypeTable& table,
                              const void* object = nullptr);

  virtual harness::DirectAccess& direct() = 0;
  /// Installs the operator's webhooks and own kinds; with `all_kinds`, all that it declares.
  virtual void prepare(bool all_kinds) = 0;
  virtual void before_change() = 0;
  virtual void after_change() = 0;
};

}  // namespace kubeloop::fake
