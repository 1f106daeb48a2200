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
  /// Keeps JSON text as it is. The text is checked when it is first parsed or encoded as JSON.
  static RawJson from_text(std::string text) {
    RawJson raw;
    raw.text_ = std::move(text);
    return raw;
  }
  /// Keeps the value as compact JSON text.
  static RawJson from_value(const boost::json::value& value);

  /// `is_set` and `bool` tell whether there is any text, be it only `null`.
  [[nodiscard]] bool is_set() const { return !text_.empty(); }
  explicit operator bool() const { return is_set(); }
  /// The JSON as it is held. Empty if unset.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Parses the text, anew at each call. Null if unset. Throws DecodeError.
  [[nodiscard]] boost::json::value parse() const;

  /// Compares values, so spacing and the order of keys do not matter.
  bool operator==(const RawJson& other) const;

 private:
  std::string text_;
};

}  // namespace kubeloop
