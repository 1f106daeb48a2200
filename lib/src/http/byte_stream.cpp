#include "http/byte_stream.hpp"

#include <kubeloop/loop/loop.hpp>
#include <kubeloop/loop/timeout.hpp>

namespace kubeloop::detail {

// A peer that is always ready would otherwise keep the loop, and cancellation, from running.
Task<> ByteStream::take_turns() {
  constexpr unsigned transfers_per_turn = 16;
  if (++transfers_ % transfers_per_turn == 0) co_await yield();
}

Task<std::size_t> ByteStream::read(std::span<char> space) {
  co_await take_turns();
  while (true) {
    const Transfer transfer = read_some(space);
    if (!transfer.blocked_until) co_return transfer.bytes;
    co_await wait(*transfer.blocked_until);
  }
}

Task<> ByteStream::write(std::string_view bytes, Duration stall_limit) {
  co_await take_turns();
  while (!bytes.empty()) {
    const Transfer transfer = write_some(bytes);
    bytes.remove_prefix(transfer.bytes);
    if (transfer.blocked_until) co_await with_timeout(stall_limit, wait(*transfer.blocked_until));
  }
}

}  // namespace kubeloop::detail
