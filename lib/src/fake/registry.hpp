#pragma once

#include <functional>
#include <kubeloop/loop/loop.hpp>
#include <kubeloop/object/meta.hpp>

#include "fake/catalog.hpp"
#include "fake/kinds/service_allocator.hpp"
#include "fake/notices.hpp"
#include "fake/store.hpp"

namespace kubeloop::fake::detail {

class Admission;

inline constexpr std::string_view api_server_manager = "kube-apiserver";
inline constexpr std::string_view controller_manager = "kube-controller-manager";

/// One client's write, apart from the object.
struct WriteRequest {
  const ServedResource& resource;
  /// From the path. A create has no name there.
  ObjectKey key{};
  Writer writer{};
  bool dry_run = false;
  /// Where a create or an update adds its warnings.
  std::vector<std::string>* warnings = nullptr;
  /// Null for the control plane's own writes, which call no webhook.
  WebhookCalls* calls = nullptr;
  /// What a create has drawn. It keeps them when it runs again, so that webhooks are asked the
  /// same.
  std::string uid{};
  std::string name_suffix{};
};

struct Removal {
  Stored object{};
  /// False if finalizers or a grace period keep it.
  bool gone = false;
};

/// The rules that every write passes on its way to the store. Objects go in in the version of
/// the request's resource, and a write gives them back as stored. A write that throws, be it
/// Rejection or AnswerPending, stores nothing.
class Registry {
 public:
  using Listener = std::function<void(const Revision&, std::string_view manager)>;

  /// `listener` hears of each stored write after the first namespaces.
  Registry(Loop loop, std::size_t history_limit, Logger logger, Listener listener);

  [[nodiscard]] const Store& store() const { return store_; }
  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  Catalog& catalog() { return catalog_; }
  Notices& notices() { return notices_; }
  [[nodiscard]] Time now() const { return loop_.wall_time(); }
  void compact() { store_.compact(); }

  /// The object as `resource` presents it, or null.
  [[nodiscard]] Stored find(const ServedResource& resource, const ObjectKey& key,
                            WebhookCalls* calls) const;
  /// Throws Refusal (404) if there is none.
  [[nodiscard]] Stored get(const ServedResource& resource, const ObjectKey& key,
                           WebhookCalls* calls) const;

  /// Both take an object that is decoded and has its managedFields.
  Stored create(WriteRequest& request, Admission& admission, Json object);
  Stored update(WriteRequest& request, Admission& admission, const Json& live, Json object);
  Removal remove(const WriteRequest& request, const DeleteOptions& options, Admission* admission);

  /// A write by the control plane itself, which is not validated. Like `dispose`, it does nothing
  /// if there is no such object.
  void amend(const Address& address, const Writer& writer, const std::function<void(Json&)>& edit);
  /// A delete by the control plane itself. With no `propagation` the object's own holds.
  void dispose(const Address& address, std::string_view manager, std::string_view propagation);

 private:
  void add_first_namespace(std::string_view name);
  void admit_new(const WriteRequest& request, std::string_view name) const;
  void stamp_new(WriteRequest& request, Json& object);
  void prepare_and_validate(WriteRequest& request, const Json* live, Json& object);
  void tell_unmodelled(const ServedResource& resource);
  Stored replace(const WriteRequest& request, const Json& live, Json object);
  Stored commit(const WriteRequest& request, Json object);

  Loop loop_;
  Store store_;
  Catalog catalog_;
  Notices notices_;
  ServiceAllocator allocator_;
  Listener listener_;
};

/// Throws Refusal (400) unless the object has the name and the namespace of the path.
void check_object_identity(const WriteRequest& request, const Json& object);

}  // namespace kubeloop::fake::detail
