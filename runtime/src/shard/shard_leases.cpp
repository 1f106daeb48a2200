#include "shard/shard_leases.hpp"

#include <fmt/core.h>

#include <kubeloop/client/table_client.hpp>

#include "base/quote.hpp"
#include "leader/lease_failure.hpp"

namespace kubeloop::detail {
namespace {

constexpr const char* shard_member_label = "kubeloop/shard-of";
constexpr const char* shard_table_annotation = "kubeloop/shards";
/// It is the value of a label.
constexpr std::size_t longest_shard_name = 63;

}  // namespace

void check_shard_name(const std::string& name) {
  if (name.size() <= longest_shard_name) return;
  throw InvalidArgument(
      fmt::format("cannot shard: the Lease's name {} is longer than {} characters. Set "
                  "election.name, or pass --leader-election-id",
                  quote(name), longest_shard_name));
}

ShardLeases::ShardLeases(const Client& client, LeaderElectionOptions options)
    : options_(std::move(options)),
      leases_(client.resource<Lease>(options_.namespace_)),
      // One request that hangs must leave time for another.
      call_{.timeout = std::max<Duration>(options_.renew_deadline / 2, std::chrono::seconds(1)),
            .max_retries = 0} {}

std::string ShardLeases::member_name(const std::string& id) const {
  return options_.name + "-shard-" + id;
}

Task<Ref<ShardLeases::Lease>> ShardLeases::find(const std::string& name) const {
  return leases_.find(name, {.call = call_});
}

Task<Ref<ShardLeases::Lease>> ShardLeases::store(Lease lease) const {
  const bool is_new = lease.metadata.resource_version.empty();
  const WriteOptions options{.call = call_};
  try {
    Task<Lease> write = is_new ? leases_.create(lease, options) : leases_.update(lease, options);
    co_return std::make_shared<const Lease>(co_await std::move(write));
  } catch (const ApiError& error) {
    const bool changed =
        is_new ? error.is_already_exists() : error.is_conflict() || error.is_not_found();
    if (!changed) throw;
  }
  co_return nullptr;
}

Task<Ref<ShardLeases::Lease>> ShardLeases::patch(std::string name, Patch patch) const {
  const WriteOptions options{.call = call_};
  try {
    co_return std::make_shared<const Lease>(co_await leases_.patch(name, patch, options));
  } catch (const ApiError& error) {
    if (!error.is_not_found() && !error.is_invalid()) throw;
  }
  co_return nullptr;
}

Task<> ShardLeases::create_member(std::string id) const {
  Lease lease{.metadata = {.name = member_name(id), .namespace_ = options_.namespace_}};
  lease.metadata.labels[shard_member_label] = options_.name;
  lease.spec.holder_identity = options_.identity;
  lease.spec.lease_duration_seconds =
      static_cast<std::int32_t>(options_.lease_duration / std::chrono::seconds(1));
  co_await store(std::move(lease));
}

Task<RollCall::Versions> ShardLeases::find_members(std::string ward) const {
  RollCall::Versions versions;
  if (!ward.empty()) {
    const Ref<Lease> lease = co_await find(member_name(ward));
    if (lease) versions[ward] = lease->metadata.resource_version;
    co_return versions;
  }
  const ListOptions options{
      .labels = Selector{{shard_member_label, options_.name}}, .page_size = 0, .call = call_};
  const List<Lease> found = co_await leases_.list(options);
  const std::string prefix = member_name("");
  for (const Lease& lease : found.items) {
    const std::string& name = lease.metadata.name;
    if (name.starts_with(prefix)) {
      versions[name.substr(prefix.size())] = lease.metadata.resource_version;
    }
  }
  co_return versions;
}

Task<bool> ShardLeases::remove_member(std::string id, std::string version) const {
  const RemoveOptions options{.resource_version = std::move(version), .call = call_};
  try {
    const Removal<Lease> removal = co_await leases_.remove(member_name(id), options);
    // One that a finalizer keeps can still be renewed.
    co_return removal.found && (!removal.object || removal.object->metadata.finalizers.empty());
  } catch (const ApiError& error) {
    if (!error.is_conflict()) throw;
  }
  co_return false;
}

// The table grows with the members, and each looks at it all the time. Even a reply with metadata
// alone would hold it, but the row that kubectl prints does not.
Task<Ref<ShardLeases::Lease>> ShardLeases::find_table(Ref<Lease> known) const {
  const std::string name = table_name();
  if (known) {
    const TableClient rows(leases_, RowObject::none);
    const GetOptions options{.call = call_};
    try {
      const Table row = co_await rows.get(name, options);
      if (row.metadata.resource_version == known->metadata.resource_version) co_return known;
    } catch (const ApiError& error) {
      if (!error.is_not_found()) throw;
    }
  }
  co_return co_await find(name);
}

ShardTable ShardLeases::table_in(const Lease& lease) {
  const auto found = lease.metadata.annotations.find(shard_table_annotation);
  if (found == lease.metadata.annotations.end()) {
    throw DecodeError(fmt::format("it lacks the annotation {}", shard_table_annotation));
  }
  return decode_table(found->second);
}

ShardLeases::Lease ShardLeases::with_table(const Lease* read, const ShardTable& table) const {
  Lease lease{.metadata = {.name = table_name(), .namespace_ = options_.namespace_}};
  if (read != nullptr) lease = *read;
  lease.metadata.annotations[shard_table_annotation] = encode_table(table);
  return lease;
}

Task<WatchStream<ShardLeases::Lease>> ShardLeases::watch_table(Duration duration) const {
  return leases_.watch({.fields = FieldSelector::equals("metadata.name", table_name()),
                        .resource_version = "0",
                        .duration = duration});
}

std::string ShardLeases::explain(const Error& error) const {
  return explain_lease_failure(
      error,
      fmt::format("Shards need get, list, watch, create, update, patch and delete on "
                  "leases.coordination.k8s.io in the namespace {}, as manifests --shard prints",
                  quote(options_.namespace_)));
}

}  // namespace kubeloop::detail
