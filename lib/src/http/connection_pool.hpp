#pragma once

#include <kubeloop/loop/signal.hpp>
#include <memory>
#include <vector>

#include "http/connection.hpp"
#include "http/dialer.hpp"

namespace kubeloop::detail {

/// A transport's connections. It sets no alarm: those that are too old go when it is next used.
class ConnectionPool {
 public:
  ConnectionPool(Loop loop, std::shared_ptr<const Dialer> dialer);

  /// A connection that can take a request now.
  Task<std::shared_ptr<Connection>> acquire();

  [[nodiscard]] const std::shared_ptr<const Dialer>& dialer() const { return dialer_; }
  /// What the old dialer is still dialing will be thrown away.
  void set_dialer(std::shared_ptr<const Dialer> dialer) { dialer_ = std::move(dialer); }

  void retire_all();
  void retire_idle();
  void abort_all(const std::string& reason);

 private:
  /// A dial that others wait for, since it may give a connection that serves them all.
  struct SharedDial {
    Signal ended;
    std::exception_ptr failure;
  };

  std::shared_ptr<Connection> find_ready();
  /// Both give null if the dialer was replaced meanwhile.
  Task<std::shared_ptr<Connection>> dial();
  Task<std::shared_ptr<Connection>> dial_for_all();

  Loop loop_;
  std::shared_ptr<const Dialer> dialer_;
  std::vector<std::shared_ptr<Connection>> connections_;
  std::shared_ptr<SharedDial> shared_dial_;
  bool expect_http2_;
};

}  // namespace kubeloop::detail
