#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::command {

enum class Encoding : std::uint8_t { json, yaml, protobuf };

struct ConversionOptions {
  Encoding to{};
  bool drop_unknown{};
};

struct Conversion {
  std::string output{};
  /// For each object that lost unknown fields: which object, and which fields.
  std::vector<std::string> dropped{};
};

/// Re-encodes the objects of `input`, whose encoding is told from its content. Throws Error.
Conversion convert(std::string_view input, const ConversionOptions& options);

}  // namespace kubeloop::command
