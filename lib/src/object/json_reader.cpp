#include <fmt/core.h>

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/value_stack.hpp>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "object/json_text.hpp"

namespace kubeloop {
namespace {

/// Builds values as Boost.JSON's own handler does, but reads doubles from their digits, since the
/// parser's conversion can be a few bits off.
class ExactJsonHandler {
  using Code = boost::system::error_code;
  using Text = boost::json::string_view;

 public:
  static constexpr std::size_t max_object_size = JsonObject::max_size();
  static constexpr std::size_t max_array_size = JsonArray::max_size();
  static constexpr std::size_t max_key_size = boost::json::string::max_size();
  static constexpr std::size_t max_string_size = boost::json::string::max_size();

  explicit ExactJsonHandler(detail::DecodedSize& size) : size_(size) { stack_.reset(); }
  Json release() { return stack_.release(); }

  static bool on_document_begin(Code& /*code*/) { return true; }
  static bool on_document_end(Code& /*code*/) { return true; }
  static bool on_object_begin(Code& /*code*/) { return true; }
  static bool on_array_begin(Code& /*code*/) { return true; }
  static bool on_comment_part(Text /*text*/, Code& /*code*/) { return true; }
  static bool on_comment(Text /*text*/, Code& /*code*/) { return true; }

  bool on_object_end(std::size_t size, Code& /*code*/) {
    size_.add_json_place();
    size_.add_json_container(size);
    stack_.push_object(size);
    return true;
  }
  bool on_array_end(std::size_t size, Code& /*code*/) {
    size_.add_json_place();
    size_.add_json_container(size);
    stack_.push_array(size);
    return true;
  }
  bool on_key_part(Text text, std::size_t /*size*/, Code& /*code*/) {
    stack_.push_chars(text);
    return true;
  }
  bool on_key(Text text, std::size_t size, Code& /*code*/) {
    size_.add_json_key(size);
    stack_.push_key(text);
    return true;
  }
  bool on_string_part(Text text, std::size_t /*size*/, Code& /*code*/) {
    stack_.push_chars(text);
    return true;
  }
  bool on_string(Text text, std::size_t size, Code& /*code*/) {
    size_.add_json_place();
    size_.add_json_text(size);
    stack_.push_string(text);
    return true;
  }
  bool on_number_part(Text text, Code& /*code*/) {
    digits_.append(text.data(), text.size());
    return true;
  }
  bool on_int64(std::int64_t number, Text /*text*/, Code& /*code*/) {
    digits_.clear();
    size_.add_json_place();
    stack_.push_int64(number);
    return true;
  }
  bool on_uint64(std::uint64_t number, Text /*text*/, Code& /*code*/) {
    digits_.clear();
    size_.add_json_place();
    stack_.push_uint64(number);
    return true;
  }
  bool on_double(double rough, Text text, Code& code) {
    digits_.append(text.data(), text.size());
    double exact = 0;
    const auto result = std::from_chars(digits_.data(), digits_.data() + digits_.size(), exact);
    digits_.clear();
    // Too small a number is zero; too large a one is an error.
    if (result.ec != std::errc{} && !(std::abs(rough) < 1)) {
      code = boost::json::error::exponent_overflow;
      return false;
    }
    size_.add_json_place();
    stack_.push_double(exact);
    return true;
  }
  bool on_bool(bool value, Code& /*code*/) {
    size_.add_json_place();
    stack_.push_bool(value);
    return true;
  }
  bool on_null(Code& /*code*/) {
    size_.add_json_place();
    stack_.push_null();
    return true;
  }

 private:
  detail::DecodedSize& size_;
  boost::json::value_stack stack_;
  std::string digits_;
};

[[noreturn]] void fail_json_at(std::string_view text, std::size_t offset, std::string_view cause) {
  throw DecodeError(
      fmt::format("invalid JSON at {}: {}", detail::describe_position(text, offset), cause));
}

std::string json_failure_cause(const boost::system::error_code& code) {
  using boost::json::error;
  if (code == error::incomplete) return "the text ends too early";
  if (code == error::too_deep) return fmt::format("it nests deeper than {} levels", max_nesting);
  if (code == error::exponent_overflow) return "the number is too large";
  return code.message();
}

}  // namespace

std::string detail::describe_position(std::string_view text, std::size_t offset) {
  const auto before = text.substr(0, offset);
  const auto line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char c) {
    return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U;
  };
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1,
                     std::ranges::count_if(line, starts_character) + 1);
}

Json detail::parse_next_json(std::string_view text, std::size_t& offset, DecodedSize& size,
                             std::size_t max_depth) {
  const auto rest = text.substr(offset);
  if (rest.empty()) fail_json_at(text, offset, "there is no value");
  boost::json::parse_options options;
  options.max_depth = max_depth;
  boost::json::basic_parser<ExactJsonHandler> parser{options, size};
  boost::system::error_code code;
  offset += parser.write_some(false, rest.data(), rest.size(), code);
  if (code) fail_json_at(text, offset, json_failure_cause(code));
  offset = std::min(text.find_first_not_of(" \t\r\n", offset), text.size());
  return parser.handler().release();
}

Json detail::parse_json_within(std::string_view text, DecodedSize& size) {
  std::size_t offset = 0;
  Json value = parse_next_json(text, offset, size);
  if (offset != text.size()) fail_json_at(text, offset, "more text follows the value");
  return value;
}

Json parse_json(std::string_view text) {
  detail::DecodedSize size;
  return detail::parse_json_within(text, size);
}

}  // namespace kubeloop
