#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/error.hpp>
#include <string>
#include <string_view>

namespace kubeloop {

/// Reads Go's syntax: "300ms", "-1.5h", "1h2m3.5s". The units are ns, us (or µs), ms, s, m and h,
/// and only "0" needs none. Throws DecodeError.
Duration parse_duration(std::string_view text);

/// Writes as Go does: "1h2m3.5s", "1m0s", "250ms", "0s".
std::string format_duration(Duration duration);

}  // namespace kubeloop
