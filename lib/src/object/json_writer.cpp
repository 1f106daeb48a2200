#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/utf8.hpp"
#include "object/json_plain_run.hpp"
#include "object/json_text.hpp"

namespace kubeloop {
namespace {

void append_json_escape(std::string& out, char c) {
  constexpr std::string_view special = "\"\\\n\r\t\b\f";
  constexpr std::string_view letters = "\"\\nrtbf";
  constexpr std::string_view hex = "0123456789abcdef";
  out += '\\';
  if (const auto index = special.find(c); index != std::string_view::npos) {
    out += letters[index];
    return;
  }
  const auto byte = static_cast<unsigned char>(c);
  out += "u00";
  out += hex[byte >> 4U];
  out += hex[byte & 0xFU];
}

class JsonTextWriter {
 public:
  JsonTextWriter(std::string& out, bool pretty, std::size_t indent)
      : out_(&out), pretty_(pretty), indent_(indent) {}

  void write(const Json& value, std::size_t depth) {
    switch (value.kind()) {
      case boost::json::kind::null:
        *out_ += "null";
        break;
      case boost::json::kind::bool_:
        *out_ += value.get_bool() ? "true" : "false";
        break;
      case boost::json::kind::int64:
        *out_ += std::to_string(value.get_int64());
        break;
      case boost::json::kind::uint64:
        *out_ += std::to_string(value.get_uint64());
        break;
      case boost::json::kind::double_:
        detail::append_json_double(*out_, value.get_double());
        break;
      case boost::json::kind::string:
        detail::append_json_string(*out_, value.get_string());
        break;
      case boost::json::kind::array:
        write_array(value.get_array(), depth);
        break;
      case boost::json::kind::object:
        write_object(value.get_object(), depth);
        break;
    }
  }

 private:
  void write_array(const JsonArray& array, std::size_t depth) {
    *out_ += '[';
    for (const auto& item : array) {
      if (&item != array.begin()) *out_ += ',';
      new_line(depth + 1);
      write(item, depth + 1);
    }
    if (!array.empty()) new_line(depth);
    *out_ += ']';
  }

  void write_object(const JsonObject& object, std::size_t depth) {
    *out_ += '{';
    for (const auto& member : object) {
      if (&member != object.begin()) *out_ += ',';
      new_line(depth + 1);
      detail::append_json_string(*out_, member.key());
      *out_ += pretty_ ? ": " : ":";
      write(member.value(), depth + 1);
    }
    if (!object.empty()) new_line(depth);
    *out_ += '}';
  }

  void new_line(std::size_t depth) {
    if (!pretty_) return;
    *out_ += '\n';
    out_->append(depth * indent_, ' ');
  }

  std::string* out_;
  bool pretty_;
  std::size_t indent_;
};

}  // namespace

void detail::append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    auto size = static_cast<std::size_t>(end_of_plain_run(text.data(), text.data() + text.size()) -
                                         text.data());
    if (size > 0) {
      out += text.substr(0, size);
    } else {
      const auto character = first_character(text);
      size = character.size;
      if (character.code < 0x80) {
        append_json_escape(out, text.front());
      } else {
        append_utf8(out, character.code);
      }
    }
    text.remove_prefix(size);
  }
  out += '"';
}

void detail::append_json_double(std::string& out, double number) {
  if (!std::isfinite(number)) throw InvalidArgument("cannot write NaN or an infinity as JSON");
  const double size = std::abs(number);
  const bool fixed = size == 0 || (size >= 1e-6 && size < 1e21);
  std::array<char, 40> digits{};
  const auto result =
      std::to_chars(digits.data(), digits.data() + digits.size(), number,
                    fixed ? std::chars_format::fixed : std::chars_format::scientific);
  out.append(digits.data(), result.ptr);
}

std::string write_json(const Json& value) {
  std::string out;
  JsonTextWriter{out, false, 0}.write(value, 0);
  return out;
}

std::string write_pretty_json(const Json& value, int indent) {
  std::string out;
  JsonTextWriter{out, true, static_cast<std::size_t>(std::max(indent, 0))}.write(value, 0);
  return out;
}

}  // namespace kubeloop
