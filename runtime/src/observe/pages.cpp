#include "observe/pages.hpp"

namespace kubeloop::detail {
namespace {

class PageServer final : public RoundTripper {
 public:
  explicit PageServer(std::function<HttpResponse(std::string_view)> page)
      : page_(std::move(page)) {}

  Task<HttpResponse> round_trip(HttpRequest request) override {
    if (request.method == HttpMethod::get || request.method == HttpMethod::head) {
      co_return page_(request.target);
    }
    HttpResponse refusal = text_response({405, "use GET\n"});
    refusal.headers.set("Allow", "GET, HEAD");
    co_return refusal;
  }

 private:
  std::function<HttpResponse(std::string_view)> page_;
};

}  // namespace

HttpResponse text_response(TextReply reply, std::string_view content_type) {
  HttpResponse response{.status = reply.status, .body = make_body(std::move(reply.body))};
  response.headers.set("Content-Type", content_type);
  response.headers.set("X-Content-Type-Options", "nosniff");
  return response;
}

std::shared_ptr<RoundTripper> serve_pages(std::function<HttpResponse(std::string_view)> page) {
  return std::make_shared<PageServer>(std::move(page));
}

}  // namespace kubeloop::detail
