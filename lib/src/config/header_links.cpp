#include "config/header_links.hpp"

#include <fmt/core.h>

#include "base/base64.hpp"

namespace kubeloop::detail {
namespace {

/// A request that already has the first of the headers gets none of them.
class FixedHeadersLink final : public RoundTripper {
 public:
  FixedHeadersLink(Headers headers, std::shared_ptr<RoundTripper> next)
      : headers_(std::move(headers)), next_(std::move(next)) {}

  Task<HttpResponse> round_trip(HttpRequest request) override {
    if (!request.headers.get(headers_.begin()->name)) {
      for (const auto& [name, value] : headers_) request.headers.add(name, value);
    }
    return next_->round_trip(std::move(request));
  }

 private:
  Headers headers_;
  std::shared_ptr<RoundTripper> next_;
};

/// Capitals are escaped too, because the server lowers a header's name before it unescapes it.
std::string impersonation_extra_header(std::string_view key) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789!#$&'*+-.^_`|~";
  std::string name = "Impersonate-Extra-";
  for (const char letter : key) {
    if (plain.find(letter) == std::string_view::npos) {
      name += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    } else {
      name += letter;
    }
  }
  return name;
}

}  // namespace

std::string basic_authorization(const std::string& username, const std::string& password) {
  return "Basic " + encode_base64(username + ':' + password);
}

std::shared_ptr<RoundTripper> authorization_link(std::string_view authorization,
                                                 std::shared_ptr<RoundTripper> next) {
  Headers headers;
  headers.add("Authorization", authorization);
  return std::make_shared<FixedHeadersLink>(std::move(headers), std::move(next));
}

std::shared_ptr<RoundTripper> impersonation_link(const Impersonation& impersonation,
                                                 std::shared_ptr<RoundTripper> next) {
  Headers headers;
  headers.add("Impersonate-User", impersonation.user);
  if (!impersonation.uid.empty()) headers.add("Impersonate-Uid", impersonation.uid);
  for (const std::string& group : impersonation.groups) headers.add("Impersonate-Group", group);
  for (const auto& [key, values] : impersonation.extra) {
    for (const std::string& value : values) headers.add(impersonation_extra_header(key), value);
  }
  return std::make_shared<FixedHeadersLink>(std::move(headers), std::move(next));
}

}  // namespace kubeloop::detail
