#include "controller/own_writes.hpp"

#include <fmt/core.h>

#include <kubeloop/loop/timeout.hpp>

#include "observe/current_span.hpp"

namespace kubeloop::detail {
namespace {

constexpr Duration own_write_wait = std::chrono::seconds(30);
/// A relist or a bookmark can move a cache on without any change that would wake a reader.
constexpr Duration own_write_poll = std::chrono::milliseconds(250);

/// The identity of each object that a list gives, and that the binding would keep.
struct ListedVersions final : ListSink {
  explicit ListedVersions(const Binding& listed) : binding(listed) {}

  void add(const WireObject& item) override {
    const ObjectMeta metadata = decode_wire_metadata(item);
    if (!binding.keeps(metadata)) return;
    const ObjectKey key = key_of(metadata);
    objects[key] = {.key = key, .resource_version = metadata.resource_version, .uid = metadata.uid};
  }
  void restart() override { objects.clear(); }

  const Binding& binding;
  std::map<ObjectKey, Expectation> objects;
};

std::vector<EntryRef> entries_within(const InformerCore& cache, const ObjectKey& scope) {
  std::vector<EntryRef> entries =
      scope.name.empty() ? cache.store()->entries() : std::vector{cache.find_entry(scope)};
  std::erase_if(entries, [&scope](const EntryRef& entry) {
    return !entry || (!scope.namespace_.empty() && entry->key().namespace_ != scope.namespace_);
  });
  return entries;
}

class OwnWriteWait {
 public:
  OwnWriteWait(Workplace& place, const Binding& binding, ObjectKey key)
      : place_(place),
        binding_(binding),
        key_(std::move(key)),
        deadline_(place.loop.after(own_write_wait)) {}

  Task<> until_met(BoundCache& cache, WriteLedger::Ticket ticket) {
    while (!cache.ledger.is_met(ticket, now())) co_await pause();
  }

  Task<> settle_doubts(BoundCache& cache, WriteLedger::Ticket last) {
    while (const auto inquiry = cache.ledger.next_inquiry(key_, last, now())) {
      const bool agrees = co_await inquire(cache, *inquiry);
      // Where versions have no order, only a cache that equals the server is known to have caught
      // up.
      if (agrees || cache.ledger.is_ordered()) continue;
      last = cache.ledger.last_doubt();
      co_await pause();
    }
    co_await until_met(cache, cache.ledger.last_ticket(key_));
  }

 private:
  [[nodiscard]] TimePoint now() const { return place_.loop.now(); }

  Task<> pause() {
    if (now() >= deadline_) {
      throw TimeoutError(fmt::format(
          "the cache of {} does not show this controller's own writes after {} s",
          binding_.view().resource.qualified_plural(), own_write_wait / std::chrono::seconds(1)));
    }
    co_await place_.caches_changed.wait_until(place_.loop.after(own_write_poll));
  }

  /// Has the cache expect what the server holds. True if it shows that already.
  Task<bool> inquire(BoundCache& cache, WriteLedger::Inquiry inquiry) {
    const ViewSpec& view = binding_.view();
    const ObjectKey& scope = inquiry.scope;
    // Taken first, so that whatever the list lacks is known to have gone since.
    const std::vector<EntryRef> cached = entries_within(*cache.informer, scope);
    const ResourceAccess access(place_.clients.at(binding_.cluster()), view.resource,
                                PartialObjectMetadata::kubeloop_table,
                                scope.namespace_.empty() ? cache.namespace_ : scope.namespace_);
    ListOptions options{.labels = view.labels, .fields = view.fields};
    if (!scope.name.empty()) {
      options.fields = options.fields & FieldSelector::equals("metadata.name", scope.name);
    }
    ListedVersions live(binding_);
    Listed listed;
    try {
      listed = co_await access.list(options, live);
    } catch (const ApiError& error) {
      // The kind is not installed, so nothing was written.
      if (!error.is_not_found()) throw;
    }

    std::vector<Expectation> differences;
    for (const EntryRef& entry : cached) {
      const auto found = live.objects.find(entry->key());
      if (found == live.objects.end()) {
        differences.push_back({.key = entry->key(),
                               .sign = Expectation::Sign::absence,
                               .resource_version = listed.metadata.resource_version,
                               .uid = std::string(entry->uid())});
      } else if (is_state(*entry, found->second.uid, found->second.resource_version)) {
        live.objects.erase(found);
      }
    }
    for (auto& [key, object] : live.objects) differences.push_back(std::move(object));
    const bool agrees = differences.empty();
    for (Expectation& difference : differences) cache.ledger.expect(std::move(difference), now());
    cache.ledger.close(inquiry);
    co_return agrees;
  }

  Workplace& place_;
  const Binding& binding_;
  ObjectKey key_;
  TimePoint deadline_;
};

/// What a cache has yet to show.
struct OwedWrites {
  BoundCache* cache;
  WriteLedger::Ticket write;
  WriteLedger::Ticket doubt;
};

Task<> wait_for_owed(OwnWriteWait wait, std::vector<OwedWrites> owed) {
  for (const OwedWrites& marks : owed) {
    co_await wait.until_met(*marks.cache, marks.write);
    if (marks.doubt != 0) co_await wait.settle_doubts(*marks.cache, marks.doubt);
  }
}

}  // namespace

Task<> wait_for_own_writes(Workplace& place, const Binding& binding, ObjectKey key) {
  // Later writes, by other reconciles, must not keep this one waiting.
  std::vector<OwedWrites> owed;
  for (const auto& cache : binding.caches(key.namespace_)) {
    const OwedWrites marks{cache.get(), cache->ledger.last_ticket(key), cache->ledger.last_doubt()};
    if (marks.doubt != 0 || !cache->ledger.is_met(marks.write, place.loop.now())) {
      owed.push_back(marks);
    }
  }
  if (owed.empty()) co_return;
  const auto span = start_child_span(co_await boost::asio::this_coro::executor, "wait for cache");
  if (span) span->set("kubeloop.resource", binding.view().resource.qualified_plural());
  co_await in_span(span,
                   wait_for_owed(OwnWriteWait(place, binding, std::move(key)), std::move(owed)));
}

}  // namespace kubeloop::detail
