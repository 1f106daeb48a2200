#pragma once

#include <cstddef>
#include <kubeloop/base/error.hpp>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

namespace kubeloop {

/// `Json`, `JsonObject` and `JsonArray` are the types of Boost.JSON, and have all of its API.
using Json = boost::json::value;
using JsonObject = boost::json::object;
using JsonArray = boost::json::array;

/// How deeply JSON, YAML and protobuf input may nest.
inline constexpr std::size_t max_nesting = 256;

/// One JSON value, with every 64-bit integer and every double exact. Of a repeated key the last
/// value counts. Throws DecodeError, which gives the line and column and none of the content.
Json parse_json(std::string_view text);

/// Compact JSON. Bytes that are not UTF-8 become U+FFFD, as they do on an API server.
std::string write_json(const Json& value);
/// The same, indented by `indent` spaces a level, with no final line end.
std::string write_pretty_json(const Json& value, int indent = 2);

}  // namespace kubeloop
