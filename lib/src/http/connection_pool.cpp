#include "http/connection_pool.hpp"

namespace kubeloop::detail {

ConnectionPool::ConnectionPool(Loop loop, std::shared_ptr<const Dialer> dialer)
    : loop_(std::move(loop)), dialer_(std::move(dialer)), expect_http2_(dialer_->offers_http2()) {}

Task<std::shared_ptr<Connection>> ConnectionPool::acquire() {
  while (true) {
    if (auto connection = find_ready()) co_return connection;
    if (const auto awaited = shared_dial_) {
      co_await awaited->ended.wait();
      if (awaited->failure) std::rethrow_exception(awaited->failure);
    } else {
      auto dialing = expect_http2_ ? dial_for_all() : dial();
      if (auto connection = co_await std::move(dialing)) co_return connection;
    }
  }
}

// Always trying the oldest first lets those that a burst left behind grow too old.
std::shared_ptr<Connection> ConnectionPool::find_ready() {
  constexpr std::size_t max_idle_connections = 64;
  const TimePoint now = loop_.now();
  std::size_t idle = 0;
  std::shared_ptr<Connection> found;
  for (const auto& connection : connections_) {
    const auto since = connection->idle_since();
    if (since &&
        (now - *since > dialer_->options().idle_timeout || ++idle > max_idle_connections)) {
      connection->retire();
    } else if (!found && connection->ready()) {
      found = connection;
    }
  }
  std::erase_if(connections_, [](const auto& connection) { return connection->closed(); });
  return found;
}

Task<std::shared_ptr<Connection>> ConnectionPool::dial() {
  const auto dialer = dialer_;
  try {
    Dialer::Dialed dialed = co_await dialer->dial();
    if (dialer != dialer_) co_return nullptr;
    expect_http2_ = dialed.http2;
    connections_.push_back(dialed.connection);
    co_return std::move(dialed.connection);
  } catch (const TransportError&) {
    if (dialer == dialer_) throw;
  }
  co_return nullptr;
}

// If the task that dials is cancelled, one of those that wait takes over.
Task<std::shared_ptr<Connection>> ConnectionPool::dial_for_all() {
  const auto shared = shared_dial_ = std::make_shared<SharedDial>();
  std::shared_ptr<Connection> connection;
  std::exception_ptr failure;
  try {
    connection = co_await dial();
  } catch (...) {
    failure = std::current_exception();
  }
  if (!is_cancellation(failure)) shared->failure = failure;
  shared_dial_.reset();
  shared->ended.notify_all();
  if (failure) std::rethrow_exception(failure);
  co_return connection;
}

void ConnectionPool::retire_all() {
  for (const auto& connection : connections_) connection->retire();
}

void ConnectionPool::retire_idle() {
  for (const auto& connection : connections_) {
    if (connection->idle_since()) connection->retire();
  }
}

void ConnectionPool::abort_all(const std::string& reason) {
  for (const auto& connection : std::exchange(connections_, {})) connection->abort(reason);
}

}  // namespace kubeloop::detail
