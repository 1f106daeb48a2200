#include "controller/write_ledger.hpp"

#include <kubeloop/cache/detail/informer_core.hpp>

#include "cache/resource_version.hpp"

namespace kubeloop::detail {
namespace {

bool has_reached(std::string_view version, std::string_view wanted) {
  return !version.empty() && !wanted.empty() && compare_resource_versions(version, wanted) >= 0;
}

bool is_shown(const InformerCore& cache, const Expectation& write) {
  if (write.sign == Expectation::Sign::version) {
    return has_reached(cache.resource_version(), write.resource_version);
  }
  const auto entry = cache.find_entry(write.key);
  if (entry == nullptr || (!write.uid.empty() && entry->uid() != write.uid)) return true;
  return write.sign == Expectation::Sign::deletion
             ? entry->is_deleting()
             : has_reached(entry->resource_version(), write.resource_version);
}

}  // namespace

void WriteLedger::Account::settle(const InformerCore& cache, TimePoint now) {
  while (!open.empty() && (open.front().expires <= now || is_shown(cache, open.front()))) {
    const auto last = last_of_key.find(open.front().key);
    if (last->second == ++met) last_of_key.erase(last);
    open.pop_front();
  }
}

void WriteLedger::expect(const InformerCore& cache, Expectation expectation, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  Account& account = accounts_[&cache];
  account.settle(cache, now);
  account.last_of_key[expectation.key] = account.met + account.open.size() + 1;
  account.open.push_back(std::move(expectation));
}

WriteLedger::Ticket WriteLedger::last_ticket(const InformerCore& cache, const ObjectKey* key) {
  const std::scoped_lock lock(mutex_);
  const Account& account = accounts_[&cache];
  if (key == nullptr) return account.met + account.open.size();
  const auto found = account.last_of_key.find(*key);
  return found == account.last_of_key.end() ? 0 : found->second;
}

bool WriteLedger::is_met(const InformerCore& cache, Ticket ticket, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  Account& account = accounts_[&cache];
  if (account.met < ticket) account.settle(cache, now);
  return account.met >= ticket;
}

}  // namespace kubeloop::detail
