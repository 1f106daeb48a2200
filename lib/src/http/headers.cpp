#include <algorithm>
#include <array>
#include <kubeloop/base/error.hpp>
#include <kubeloop/http/headers.hpp>

#include "base/ascii.hpp"
#include "base/quote.hpp"

namespace kubeloop {
namespace {

constexpr auto header_name_letters = [] {
  std::array<bool, 256> allowed{};
  for (char letter = '!'; letter <= '~'; ++letter) {
    allowed.at(static_cast<unsigned char>(letter)) =
        std::string_view("\"(),/:;<=>?@[\\]{}").find(letter) == std::string_view::npos;
  }
  return allowed;
}();

bool is_header_name_letter(char letter) {
  return header_name_letters.at(static_cast<unsigned char>(letter));
}

bool is_header_value_letter(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return letter == '\t' || (byte >= 0x20 && byte != 0x7f);
}

/// About as many as a request to an API server or its response has.
constexpr std::size_t usual_header_count = 8;

Headers::Field checked_header(std::string_view name, std::string_view value) {
  if (name.empty() || !std::ranges::all_of(name, is_header_name_letter)) {
    throw InvalidArgument(detail::quote(name) + " is not a valid HTTP header name");
  }
  if (!std::ranges::all_of(value, is_header_value_letter)) {
    throw InvalidArgument("the value for HTTP header " + detail::quote(name) +
                          " holds a line end or another control character");
  }
  return {std::string(name), std::string(value)};
}

}  // namespace

void Headers::add(std::string_view name, std::string_view value) {
  Field field = checked_header(name, value);
  if (fields_.empty()) fields_.reserve(usual_header_count);
  fields_.push_back(std::move(field));
}

void Headers::set(std::string_view name, std::string_view value) {
  Field field = checked_header(name, value);
  erase(field.name);
  if (fields_.empty()) fields_.reserve(usual_header_count);
  fields_.push_back(std::move(field));
}

void Headers::erase(std::string_view name) {
  // `name` may point into a field that is about to go.
  std::erase_if(fields_, [gone = std::string(name)](const Field& field) {
    return detail::equal_ignoring_case(field.name, gone);
  });
}

std::optional<std::string_view> Headers::get(std::string_view name) const {
  for (const Field& field : fields_) {
    if (detail::equal_ignoring_case(field.name, name)) return field.value;
  }
  return std::nullopt;
}

std::vector<std::string_view> Headers::get_all(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const Field& field : fields_) {
    if (detail::equal_ignoring_case(field.name, name)) values.emplace_back(field.value);
  }
  return values;
}

}  // namespace kubeloop
