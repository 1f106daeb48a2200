#pragma once

#include <cstdint>
#include <deque>
#include <kubeloop/object/json.hpp>
#include <kubeloop/object/object_key.hpp>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::fake::detail {

/// One state of one object. It never changes, so history and watches share it.
using Stored = std::shared_ptr<const Json>;

/// Where an object is stored.
struct Address {
  /// As in "deployments.apps".
  std::string collection{};
  ObjectKey key{};

  auto operator<=>(const Address&) const = default;
};

/// One write.
struct Revision {
  std::int64_t number = 0;
  Address address{};
  /// Null for a create.
  Stored before{};
  /// Null for a removal.
  Stored after{};
};

/// Objects and their recent history, as etcd would hold them. It knows none of the API's rules.
class Store {
 public:
  explicit Store(std::size_t history_limit) : history_limit_(history_limit) {}

  [[nodiscard]] std::int64_t latest() const { return latest_; }
  /// The oldest revision that can be listed or watched from.
  [[nodiscard]] std::int64_t oldest() const {
    return latest_ - static_cast<std::int64_t>(history_.size());
  }
  /// Every revision after `oldest()`.
  [[nodiscard]] const std::deque<Revision>& history() const { return history_; }
  void compact() { history_.clear(); }

  /// Stores `object` with the next resourceVersion, or removes the object if that is null.
  Revision commit(Address address, Json object);

  /// Null if there is none.
  [[nodiscard]] Stored find(std::string_view collection, const ObjectKey& key) const;
  /// The objects of one namespace, or of all if it is empty, in the order of their keys' text.
  [[nodiscard]] std::vector<Stored> list(std::string_view collection,
                                         std::string_view namespace_name) const;
  /// The same as they were at `revision`, from the key `start` on.
  [[nodiscard]] std::vector<Stored> list_at(std::string_view collection,
                                            std::string_view namespace_name, std::int64_t revision,
                                            std::string_view start) const;
  /// The names of all that ever held an object, sorted.
  [[nodiscard]] std::vector<std::string> collections() const;

  /// The objects that have an owner reference with this UID.
  [[nodiscard]] std::vector<Address> dependents_of(std::string_view uid) const;
  /// The objects that have any owner reference.
  [[nodiscard]] std::set<Address> all_dependents() const;

 private:
  using Collection = std::map<std::string, Stored, std::less<>>;

  void index_owners(const Revision& revision);

  std::size_t history_limit_;
  std::int64_t latest_ = 0;
  std::map<std::string, Collection, std::less<>> collections_;
  std::map<std::string, std::set<Address>, std::less<>> dependents_;
  std::deque<Revision> history_;
};

}  // namespace kubeloop::fake::detail
