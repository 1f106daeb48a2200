#pragma once

#include <kubeloop/base/compiler.hpp>
#include <string>
#include <utility>

namespace boost::json {
class value;
}

namespace kubeloop {

/// Any JSON value, held as text and parsed only on request: Kubernetes' RawExtension, FieldsV1 and
/// apiextensions JSON. A default one is unset.
class RawJson {
 public:
  RawJson() = default;
  /// The text is checked when it is first parsed or encoded as JSON.
  static RawJson from_text(std::string text) {
    RawJson raw;
    raw.text_ = std::move(text);
    return raw;
  }
  static RawJson from_value(const boost::json::value& value);

  [[nodiscard]] bool is_set() const { return !text_.empty(); }
  explicit operator bool() const { return is_set(); }
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Null if unset. Throws DecodeError.
  [[nodiscard]] boost::json::value parse() const;

  /// Compares values, so spacing and the order of keys do not matter.
  bool operator==(const RawJson& other) const;

 private:
  std::string text_;
};

}  // namespace kubeloop
