#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <memory>

namespace kubeloop::detail {

/// Inflates `compressed` as it is read, at most 64 KiB at a time.
std::unique_ptr<BodyReader> make_gzip_body(std::unique_ptr<BodyReader> compressed);

}  // namespace kubeloop::detail
