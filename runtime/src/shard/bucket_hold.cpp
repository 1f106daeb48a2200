#include "shard/bucket_hold.hpp"

#include <boost/scope_exit.hpp>

namespace kubeloop::detail {

/// Also notes the writes that end with no clear answer.
class BucketHold::Fence final : public WriteFence {
 public:
  Fence(const std::shared_ptr<BucketHold>& hold, std::shared_ptr<RoundTripper> next)
      : WriteFence([hold](const Loop& loop) { hold->check(loop); }, std::move(next)), hold_(hold) {}

 private:
  Task<HttpResponse> send_write(HttpRequest request, Loop loop) override {
    bool may_land_later = true;
    BOOST_SCOPE_EXIT_ALL(&) {
      if (may_land_later) hold_->last_doubt_ = loop.now();
    };
    try {
      HttpResponse response = co_await WriteFence::send_write(std::move(request), loop);
      may_land_later = response.status >= 500;
      co_return response;
    } catch (const TransportError& error) {
      may_land_later = error.cause() != TransportError::Cause::unreachable;
      throw;
    }
  }

  std::shared_ptr<BucketHold> hold_;
};

void BucketHold::check(const Loop& loop) const {
  if (is_valid(loop)) return;
  throw NotLeader(released_ ? "this replica may not act for the key, which has gone to another"
                            : "this replica may not act for the key: it has lost its Lease, or "
                              "could not renew it in time");
}

Middleware BucketHold::fence() {
  return [hold = shared_from_this()](std::shared_ptr<RoundTripper> next) {
    return std::make_shared<Fence>(hold, std::move(next));
  };
}

}  // namespace kubeloop::detail
