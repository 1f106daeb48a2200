#pragma once

#include <cstdint>
#include <deque>
#include <set>

#include "fake/object_view.hpp"
#include "fake/registry.hpp"

namespace kubeloop::fake::detail {

/// Deletes the objects whose owners are gone, and serves the orphan and foreground finalizers.
class GarbageCollector {
 public:
  explicit GarbageCollector(Registry& registry) : registry_(registry) {}

  void notice(const Revision& revision);
  /// Looks at one object that a change may have touched. False if there is none left.
  bool step();

 private:
  enum class Owner : std::uint8_t { present, absent, waiting, unresolvable };

  void enqueue(const Address& address);
  [[nodiscard]] std::optional<Address> address_of(const Json& reference, const Address& of) const;
  [[nodiscard]] Owner state_of(const Json& reference, const Address& of) const;
  [[nodiscard]] Stored find(const Address& address) const;

  void orphan_dependents(const Address& address, const MetadataView& metadata);
  void await_dependents(const Address& address, const MetadataView& metadata);
  void check_owners(const Address& address, const MetadataView& metadata);
  void break_cycle(const Address& address, const std::vector<Address>& dependents);
  void drop_owners(const Address& address, const std::set<std::string_view>& uids);
  void release(const Address& address, std::string_view finalizer);

  Registry& registry_;
  std::deque<Address> queue_;
  std::set<Address> queued_;
};

}  // namespace kubeloop::fake::detail
