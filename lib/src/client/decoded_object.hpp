// Decoded objects with their sizes, and the bound on those that are out of all proportion.
#pragma once

#include <kubeloop/client/detail/wire.hpp>

namespace kubeloop::detail {

/// How much excess the objects of one list may have, and those that a process holds at one time.
inline constexpr std::size_t max_excess_bytes = std::size_t{64} << 20U;

struct ObjectWeight {
  /// The memory that it takes.
  std::size_t bytes = 0;
  /// The part of that past 64 KiB and eight times its size on the wire. Few objects have any.
  std::size_t excess = 0;
};

[[nodiscard]] std::size_t excess_of(std::size_t bytes, std::size_t wire_bytes);

/// As `decode_wire`.
ObjectWeight decode_and_weigh(const WireObject& wire, const TypeTable& table,
                              const ApiResource& resource, void* object);

/// The object is in order, and can be read once others have been let go.
class NoRoomToDecode : public DecodeError {
 public:
  using DecodeError::DecodeError;
};

/// One holder's part of the excess that the process holds.
class HeldExcess {
 public:
  HeldExcess() = default;
  HeldExcess(const HeldExcess&) = delete;
  HeldExcess& operator=(const HeldExcess&) = delete;
  ~HeldExcess();

  /// Throws NoRoomToDecode, which names `what`, if the other holders have too much already.
  void raise_to(std::size_t excess, const std::string& what);

 private:
  std::size_t excess_ = 0;
};

/// While one lives, no read on its thread is refused for lack of room. It is for code that lets go
/// of each object at once, and that gets no second try. Never keep one across a `co_await`.
class Glance {
 public:
  Glance();
  Glance(const Glance&) = delete;
  Glance& operator=(const Glance&) = delete;
  ~Glance();
};

/// The same object, whose excess counts for as long as the result is held. So no pool should keep
/// one that has any. Throws NoRoomToDecode if those that are held have too much already.
std::shared_ptr<void> with_excess_counted(std::shared_ptr<void> object, const TypeTable& table,
                                          ObjectWeight weight);

}  // namespace kubeloop::detail
