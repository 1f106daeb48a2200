#include "client/wire_watch.hpp"

#include <kubeloop/loop/timeout.hpp>

#include "base/quote.hpp"
#include "client/framing.hpp"
#include "client/reply_status.hpp"
#include "client/rest_session.hpp"
#include "object/protobuf.hpp"

namespace kubeloop::detail {
namespace {

constexpr Duration watch_end_grace = std::chrono::seconds(30);

class ResponseWatch final : public WireWatch {
 public:
  ResponseWatch(Loop loop, HttpResponse response, std::string attempt, TimePoint deadline)
      : loop_(std::move(loop)),
        encoding_(encoding_of(response.headers)),
        splitter_(encoding_),
        body_(std::move(response.body)),
        attempt_(std::move(attempt)),
        deadline_(deadline) {}

  Task<std::optional<WireEvent>> next() override {
    try {
      while (body_) {
        if (const auto frame = splitter_.next()) co_return event_of(*frame);
        if (unfed_.empty()) unfed_ = co_await read();
        if (unfed_.empty()) body_.reset();
        splitter_.feed(take_slice(unfed_));
      }
    } catch (const TransportError&) {
      body_.reset();
    } catch (const TimeoutError&) {
      body_.reset();
    } catch (...) {
      body_.reset();
      throw;
    }
    co_return std::nullopt;
  }

 private:
  Task<std::string_view> read() {
    return with_timeout(deadline_ == TimePoint::max() ? forever : deadline_ - loop_.now(),
                        body_->read());
  }

  [[nodiscard]] WireEvent event_of(const WatchFrame& frame) const {
    if (frame.type == "ERROR") {
      throw ApiError(status_in(frame.object).value_or(Status{.code = 500}), attempt_);
    }
    const WireObject object{
        .encoding = encoding_,
        .bytes = encoding_ == Encoding::json ? frame.object : open_envelope(frame.object).raw};
    if (frame.type == "ADDED") return {.type = WatchEventType::added, .object = object};
    if (frame.type == "MODIFIED") return {.type = WatchEventType::modified, .object = object};
    if (frame.type == "DELETED") return {.type = WatchEventType::deleted, .object = object};
    if (frame.type == "BOOKMARK") return {.type = WatchEventType::bookmark, .object = object};
    throw DecodeError("cannot " + attempt_ + ": an event has the unknown type " +
                      quote(frame.type));
  }

  Loop loop_;
  Encoding encoding_;
  WatchSplitter splitter_;
  std::unique_ptr<BodyReader> body_;
  /// The rest of what `body_` gave last.
  std::string_view unfed_;
  std::string attempt_;
  TimePoint deadline_;
};

}  // namespace

Duration watch_limit(Duration duration) {
  return std::min(duration, forever - watch_end_grace) + watch_end_grace;
}

Task<std::unique_ptr<WireWatch>> open_watch(RestClient client, RestRequest request,
                                            Duration duration, WatchProgress* progress) {
  std::string attempt = request.describe();
  const Loop loop = client.loop();
  const TimePoint deadline = loop.after(watch_limit(duration));
  WatchProgress unobserved;
  HttpResponse opened;
  const RestSession::Consumer keep = [&opened](HttpResponse& response) -> Task<> {
    opened = std::move(response);
    co_return;
  };
  try {
    co_await with_timeout(
        watch_limit(duration),
        RestSession::perform(std::move(client), std::move(request), RestSession::Call::stream, keep,
                             progress != nullptr ? progress : &unobserved));
  } catch (const TimeoutError&) {
    if (loop.now() < deadline) throw;
    throw TimeoutError("cannot " + attempt + ": the server never answered");
  }
  co_return std::make_unique<ResponseWatch>(loop, std::move(opened), std::move(attempt), deadline);
}

}  // namespace kubeloop::detail
