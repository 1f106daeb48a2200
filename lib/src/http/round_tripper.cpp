#include <array>
#include <kubeloop/http/round_tripper.hpp>

#include "base/size_text.hpp"
#include "http/whole_body.hpp"

namespace kubeloop {

std::string_view to_string(HttpMethod method) {
  static constexpr std::array<std::string_view, 7> names{"GET",    "POST", "PUT",    "PATCH",
                                                         "DELETE", "HEAD", "OPTIONS"};
  return names.at(static_cast<std::size_t>(method));
}

std::unique_ptr<BodyReader> make_body(std::string bytes) {
  return std::make_unique<detail::WholeBody>(std::move(bytes));
}

Task<std::string> read_all(BodyReader& body, std::size_t limit) {
  std::string bytes;
  while (true) {
    const std::string_view piece = co_await body.read();
    if (piece.empty()) co_return bytes;
    if (piece.size() > limit - bytes.size()) {
      throw DecodeError("the body is longer than the limit of " + detail::describe_size(limit));
    }
    bytes += piece;
  }
}

}  // namespace kubeloop
