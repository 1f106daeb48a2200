#include "http/tcp.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>

#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <vector>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/quote.hpp"
#include "http/host_lookups.hpp"

namespace kubeloop::detail {
namespace {

using namespace std::chrono_literals;
using Tcp = boost::asio::ip::tcp;
using SocketError = boost::system::error_code;

auto noting_socket_error(SocketError& error) {
  return boost::asio::redirect_error(boost::asio::use_awaitable, error);
}

// A socket's operation is also aborted when the socket is closed, which is no cancellation.
Task<> end_if_cancelled() {
  const auto state = co_await boost::asio::this_coro::cancellation_state;
  if (state.cancelled() != boost::asio::cancellation_type::none) throw_cancelled();
}

/// Keeps the socket from child processes, such as credential plugins.
void close_socket_on_exec(int descriptor) { ::fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

void enable_socket_option(int descriptor, int level, int name, int value) {
  ::setsockopt(descriptor, level, name, &value, sizeof value);
}

class TcpStream final : public ByteStream {
 public:
  explicit TcpStream(Tcp::socket socket) : socket_(std::move(socket)) {
    socket_.non_blocking(true);
    const int descriptor = socket_.native_handle();
    close_socket_on_exec(descriptor);
    enable_socket_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
    enable_socket_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, 1);
#ifdef TCP_KEEPIDLE
    enable_socket_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, 30);
    enable_socket_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, 15);
    enable_socket_option(descriptor, IPPROTO_TCP, TCP_KEEPCNT, 4);
#endif
  }

  Transfer read_some(std::span<char> space) override {
    SocketError error;
    const auto bytes = socket_.read_some(boost::asio::buffer(space.data(), space.size()), error);
    drained_ = bytes > 0 && bytes < space.size();
    return outcome(bytes, error, Readiness::readable);
  }

  [[nodiscard]] bool is_drained() const override { return drained_; }

  Transfer write_some(std::string_view bytes) override {
    SocketError error;
    const auto sent = socket_.write_some(boost::asio::buffer(bytes.data(), bytes.size()), error);
    return outcome(sent, error, Readiness::writable);
  }

  Task<> wait(Readiness readiness) override {
    SocketError left_to_the_next_try;
    co_await socket_.async_wait(wait_type(readiness), noting_socket_error(left_to_the_next_try));
    co_await end_if_cancelled();
  }

  void when_ready(Readiness readiness, std::function<void()> callback) override {
    socket_.async_wait(wait_type(readiness),
                       [ready = std::move(callback)](SocketError) { ready(); });
  }

  void end_waits() override {
    if (socket_.is_open()) socket_.cancel();
  }

  void close() override { const Tcp::socket closed = std::move(socket_); }

 private:
  static Tcp::socket::wait_type wait_type(Readiness readiness) {
    return readiness == Readiness::readable ? Tcp::socket::wait_read : Tcp::socket::wait_write;
  }

  [[nodiscard]] Transfer outcome(std::size_t bytes, SocketError error, Readiness needed) const {
    if (!error || error == boost::asio::error::eof) return {.bytes = bytes};
    if (error == boost::asio::error::would_block) return {.blocked_until = needed};
    throw TransportError(TransportError::Cause::interrupted,
                         socket_.is_open() ? error.message() : "it was closed from this side");
  }

  Tcp::socket socket_;
  bool drained_ = false;
};

Task<std::vector<Tcp::endpoint>> look_up_host(const Endpoint& endpoint) {
  SocketError not_an_address;
  const auto address = boost::asio::ip::make_address(endpoint.host, not_an_address);
  if (!not_an_address) co_return std::vector{Tcp::endpoint(address, endpoint.port)};

  const HostLookups::Addresses found =
      co_await HostLookups::of_system().addresses_of(endpoint.host);
  std::vector<Tcp::endpoint> endpoints;
  endpoints.reserve(found.size());
  for (const auto& each : found) endpoints.emplace_back(each, endpoint.port);
  co_return endpoints;
}

/// Tries addresses in order, each with a head start, so that one which swallows packets (a broken
/// IPv6 route, say) delays the connection only a little.
class ConnectionRace {
 public:
  explicit ConnectionRace(std::vector<Tcp::endpoint> addresses)
      : addresses_(std::move(addresses)) {}

  Task<std::unique_ptr<ByteStream>> run() {
    co_await with_task_group([this](TaskGroup& group) { return start_each(group); });
    if (!winner_) throw TransportError(TransportError::Cause::unreachable, first_error_.message());
    co_return std::move(winner_);
  }

 private:
  Task<> start_each(TaskGroup& group) {
    const Loop loop = co_await this_loop();
    for (const Tcp::endpoint& address : addresses_) {
      group.spawn(attempt(address, group));
      co_await failed_.wait_until(loop.after(300ms));
    }
  }

  Task<> attempt(Tcp::endpoint address, TaskGroup& group) {
    Tcp::socket socket(co_await boost::asio::this_coro::executor);
    SocketError error;
    co_await socket.async_connect(address, noting_socket_error(error));
    co_await end_if_cancelled();
    if (error) {
      if (!first_error_) first_error_ = error;
      failed_.notify_all();
    } else {
      winner_ = std::make_unique<TcpStream>(std::move(socket));
      group.cancel();
    }
  }

  std::vector<Tcp::endpoint> addresses_;
  std::unique_ptr<ByteStream> winner_;
  SocketError first_error_;
  Signal failed_;
};

void listen_on_address(Tcp::acceptor& acceptor, Tcp::endpoint local) {
  const bool everywhere = local.address().is_v6() && local.address().is_unspecified();
  try {
    acceptor.open(local.protocol());
    if (everywhere) acceptor.set_option(boost::asio::ip::v6_only(false));
  } catch (const boost::system::system_error&) {
    if (!everywhere) throw;
    // This machine has no IPv6.
    local.address(boost::asio::ip::address_v4::any());
    acceptor.close();
    acceptor.open(local.protocol());
  }
  close_socket_on_exec(acceptor.native_handle());
  acceptor.set_option(Tcp::acceptor::reuse_address(true));
  acceptor.bind(local);
  acceptor.listen();
}

}  // namespace

Task<std::unique_ptr<ByteStream>> connect_tcp(Endpoint endpoint) {
  ConnectionRace race(co_await look_up_host(endpoint));
  co_return co_await race.run();
}

std::string ip_address_bytes(const std::string& host) {
  SocketError error;
  const auto address = boost::asio::ip::make_address(host, error);
  if (error) return {};
  const auto text = [](const auto& bytes) { return std::string(bytes.begin(), bytes.end()); };
  return address.is_v4() ? text(address.to_v4().to_bytes()) : text(address.to_v6().to_bytes());
}

struct TcpListener::Acceptor {
  Tcp::acceptor socket;
};

TcpListener::TcpListener(const Loop& loop, const Endpoint& local)
    : acceptor_(std::make_unique<Acceptor>(Acceptor{Tcp::acceptor(loop.executor())})),
      endpoint_(local) {
  SocketError malformed;
  const auto address = boost::asio::ip::make_address(local.host, malformed);
  if (malformed) {
    throw InvalidArgument("cannot listen on " + quote(local.host) +
                          ": it is not an IP address, such as 127.0.0.1 or ::");
  }
  try {
    listen_on_address(acceptor_->socket, {address, local.port});
    endpoint_.port = acceptor_->socket.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    throw Error("cannot listen on " + local.text() + ": " + error.code().message());
  }
}

TcpListener::~TcpListener() = default;

Task<std::unique_ptr<ByteStream>> TcpListener::accept() {
  while (acceptor_->socket.is_open()) {
    SocketError error;
    Tcp::socket socket = co_await acceptor_->socket.async_accept(noting_socket_error(error));
    if (!error) co_return std::make_unique<TcpStream>(std::move(socket));
    co_await sleep_for(100ms);
  }
  throw Error("cannot accept on " + endpoint_.text() + ": the port has been closed");
}

void TcpListener::close() { const Tcp::acceptor closed = std::move(acceptor_->socket); }

}  // namespace kubeloop::detail
