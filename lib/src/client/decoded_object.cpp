#include "client/decoded_object.hpp"

#include <atomic>

#include "base/quote.hpp"
#include "base/size_text.hpp"

namespace kubeloop::detail {
namespace {

/// Memory is the process's, however many caches and clients share it.
std::atomic<std::size_t>& excess_held() {
  static std::atomic<std::size_t> bytes = 0;
  return bytes;
}

class HeldExcess {
 public:
  HeldExcess(std::shared_ptr<void> object, std::size_t excess)
      : object_(std::move(object)), excess_(excess), others_(excess_held().fetch_add(excess)) {}
  HeldExcess(const HeldExcess&) = delete;
  HeldExcess& operator=(const HeldExcess&) = delete;
  ~HeldExcess() { excess_held() -= excess_; }

  [[nodiscard]] void* object() const { return object_.get(); }
  [[nodiscard]] bool had_room() const { return others_ <= max_excess_bytes; }

 private:
  std::shared_ptr<void> object_;
  std::size_t excess_;
  std::size_t others_;
};

}  // namespace

std::shared_ptr<void> with_excess_counted(std::shared_ptr<void> object, const TypeTable& table,
                                          ObjectWeight weight) {
  if (weight.excess == 0) return object;
  const auto held = std::make_shared<const HeldExcess>(std::move(object), weight.excess);
  if (held->had_room()) return {held, held->object()};
  throw NoRoomToDecode("cannot read " + quote(key_of(metadata_of(table, held->object())).to_string()) +
                       " now: it takes far more memory than its size on the wire, and such objects "
                       "already take over " +
                       describe_size(max_excess_bytes));
}

}  // namespace kubeloop::detail
