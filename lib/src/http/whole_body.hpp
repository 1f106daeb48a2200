#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <string>

namespace kubeloop::detail {

/// What `make_body` makes. A server can send one with a Content-Length.
class WholeBody final : public BodyReader {
 public:
  explicit WholeBody(std::string bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] std::string_view unread() const {
    return taken_ ? std::string_view() : std::string_view(bytes_);
  }

  Task<std::string_view> read() override {
    const std::string_view rest = unread();
    taken_ = true;
    co_return rest;
  }

 private:
  std::string bytes_;
  bool taken_ = false;
};

}  // namespace kubeloop::detail
