#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>
#include <kubeloop/object/time.hpp>
#include <optional>

namespace kubeloop::detail {

/// The time by the API server, which is who judges a certificate: the Date of its last reply, and
/// what has passed since. Before any Date it is this machine's.
class ServerCalendar final : public RoundTripper {
 public:
  ServerCalendar(Loop loop, std::shared_ptr<RoundTripper> next)
      : loop_(std::move(loop)), next_(std::move(next)) {}

  Task<HttpResponse> round_trip(HttpRequest request) override;
  [[nodiscard]] Time now() const;

 private:
  struct Reading {
    Time date{};
    TimePoint taken{};
  };

  Loop loop_;
  std::shared_ptr<RoundTripper> next_;
  std::optional<Reading> last_;
};

}  // namespace kubeloop::detail
