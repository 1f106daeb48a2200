#include "client/decoded_object.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/quote.hpp"
#include "base/size_text.hpp"

namespace kubeloop::detail {
namespace {

/// Memory is the process's, however many caches and clients share it.
std::atomic<std::size_t>& excess_held() {
  static std::atomic<std::size_t> bytes = 0;
  return bytes;
}

int& glances_of_this_thread() {
  thread_local int count = 0;
  return count;
}

}  // namespace

Glance::Glance() { ++glances_of_this_thread(); }

Glance::~Glance() { --glances_of_this_thread(); }

std::size_t excess_of(std::size_t bytes, std::size_t wire_bytes) {
  return bytes - std::min(bytes, (std::size_t{64} << 10U) + (8 * wire_bytes));
}

HeldExcess::~HeldExcess() { excess_held() -= excess_; }

void HeldExcess::raise_to(std::size_t excess, const std::string& what) {
  if (excess <= excess_) return;
  const std::size_t before = std::exchange(excess_, excess);
  if (excess_held().fetch_add(excess - before) - before <= max_excess_bytes) return;
  if (glances_of_this_thread() > 0) return;
  throw NoRoomToDecode("cannot read " + what +
                       " now: it takes far more memory than its size on the wire, and such objects "
                       "already take over " +
                       describe_size(max_excess_bytes));
}

std::shared_ptr<void> with_excess_counted(std::shared_ptr<void> object, const TypeTable& table,
                                          ObjectWeight weight) {
  if (weight.excess == 0) return object;
  const auto held = std::make_shared<std::pair<HeldExcess, std::shared_ptr<void>>>();
  held->first.raise_to(weight.excess, quote(key_of(metadata_of(table, object.get())).to_string()));
  held->second = std::move(object);
  return {held, held->second.get()};
}

}  // namespace kubeloop::detail
