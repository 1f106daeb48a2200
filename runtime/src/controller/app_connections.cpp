#include "controller/app_connections.hpp"

#include <algorithm>
#include <tuple>

#include "http/endpoint.hpp"
#include "observe/request_metrics.hpp"

namespace kubeloop::detail {

bool AppAddress::operator==(const AppAddress& other) const {
  const auto parts_of = [](const AppAddress& address) {
    const auto& [ca_pem, identity, server_name, insecure] = address.tls;
    return std::tie(address.origin, ca_pem, identity, server_name, insecure);
  };
  return parts_of(*this) == parts_of(other);
}

std::shared_ptr<RoundTripper> AppConnections::to(const AppAddress& address) {
  if (closed_) throw InvalidArgument("this AppClient's controller has stopped");
  const auto found = std::ranges::find(kept_, address, &Kept::address);
  if (found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
  } else {
    kept_.push_front(
        {address,
         observe_app_requests(loop_, metrics_, controller_,
                              parse_server_url(address.origin).endpoint.text(), dial(address))});
  }
  kept_.front().used = loop_.now();
  if (kept_.size() > most_addresses) kept_.pop_back();
  if (!next_drop_) drop_idle();
  return kept_.front().transport;
}

std::shared_ptr<RoundTripper> AppConnections::dial(const AppAddress& address) const {
  if (reach_) return reach_(address);
  // Each request has a deadline of its own.
  return make_transport(loop_, {.server = address.origin,
                                .tls = address.tls,
                                .connect_timeout = forever,
                                .handshake_timeout = forever});
}

void AppConnections::forget(const RoundTripper& transport) {
  std::erase_if(kept_, [&](const Kept& kept) { return kept.transport.get() == &transport; });
}

void AppConnections::close() {
  closed_ = true;
  next_drop_.reset();
  kept_.clear();
}

void AppConnections::drop_idle() {
  while (!kept_.empty() && kept_.back().used + idle_limit <= loop_.now()) kept_.pop_back();
  if (kept_.empty()) return next_drop_.reset();
  next_drop_ = loop_.call_at(kept_.back().used + idle_limit, [this] { drop_idle(); });
}

}  // namespace kubeloop::detail
