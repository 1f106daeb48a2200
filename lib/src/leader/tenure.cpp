#include "leader/tenure.hpp"

namespace kubeloop::detail {

Task<HttpResponse> WriteFence::round_trip(HttpRequest request) {
  const bool only_reads =
      (request.method == HttpMethod::get || request.method == HttpMethod::head ||
       request.method == HttpMethod::options) &&
      request.websocket_protocols.empty();
  return only_reads ? next_->round_trip(std::move(request)) : write(std::move(request));
}

Task<HttpResponse> WriteFence::write(HttpRequest request) {
  const Loop loop = co_await this_loop();
  request.before_send = [check = check_, loop, earlier = std::move(request.before_send)] {
    if (earlier) earlier();
    check(loop);
  };
  request.before_send();
  co_return co_await send_write(std::move(request), loop);
}

Task<HttpResponse> WriteFence::send_write(HttpRequest request, Loop /*loop*/) {
  return next_->round_trip(std::move(request));
}

void Tenure::set_end(Moment end) {
  const std::scoped_lock lock(mutex_);
  end_ = end;
}

Moment Tenure::end() const {
  const std::scoped_lock lock(mutex_);
  return end_;
}

bool Tenure::holds(const Loop& loop) const {
  // The clock is read last, so that a pause between the two errs on the safe side.
  const Moment until = end();
  return Moment::now(loop).is_before(until);
}

Middleware Tenure::fence(std::shared_ptr<const Tenure> tenure) {
  const auto check = [tenure = std::move(tenure)](const Loop& loop) {
    if (tenure->holds(loop)) return;
    throw NotLeader("a write was not sent: this replica does not hold the Lease " + tenure->lease_ +
                    ", or could not renew it in time");
  };
  return [check](std::shared_ptr<RoundTripper> next) {
    return std::make_shared<WriteFence>(check, std::move(next));
  };
}

}  // namespace kubeloop::detail
