// All that the header of a generated type needs.
#pragma once

#include <cstdint>
#include <kubeloop/object/box.hpp>
#include <kubeloop/object/int_or_string.hpp>
#include <kubeloop/object/quantity.hpp>
#include <kubeloop/object/raw_json.hpp>
#include <kubeloop/object/time.hpp>
#include <kubeloop/object/unknown_fields.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kubeloop::detail {
struct TypeTable;
}
