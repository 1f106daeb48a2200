#include "webhook/server_calendar.hpp"

#include <ctime>
#include <iomanip>
#include <locale>
#include <sstream>

namespace kubeloop::detail {

Task<HttpResponse> ServerCalendar::round_trip(HttpRequest request) {
  HttpResponse response = co_await next_->round_trip(std::move(request));
  // A refusal may be a proxy's own.
  if (response.status != 200) co_return response;
  std::istringstream text{std::string(response.headers.get("Date").value_or(""))};
  text.imbue(std::locale::classic());
  std::tm parts{};
  std::string zone;
  if (text >> std::get_time(&parts, "%a, %d %b %Y %H:%M:%S") >> zone && zone == "GMT") {
    last_ = {.date = std::chrono::sys_seconds(std::chrono::seconds(::timegm(&parts))),
             .taken = loop_.now()};
  }
  co_return response;
}

Time ServerCalendar::now() const {
  return last_ ? last_->date + (loop_.now() - last_->taken) : Time(loop_.wall_time());
}

}  // namespace kubeloop::detail
