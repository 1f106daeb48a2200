#include <kubeloop/object/json.hpp>
#include <kubeloop/object/raw_json.hpp>

namespace kubeloop {

RawJson RawJson::from_value(const Json& value) { return from_text(write_json(value)); }

Json RawJson::parse() const { return is_set() ? parse_json(text_) : Json(); }

bool RawJson::operator==(const RawJson& other) const {
  if (text_ == other.text_) return true;
  try {
    return parse() == other.parse();
  } catch (const DecodeError&) {
    return false;
  }
}

}  // namespace kubeloop
