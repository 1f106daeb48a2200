#include "object/json_cursor.hpp"

#include <algorithm>
#include <span>

#include "object/json_text.hpp"

namespace kubeloop::detail {

void JsonCursor::give_up() { throw DecodeError("the JSON is not as expected"); }

char JsonCursor::peek_past_spaces() {
  for (; at_ != end_; ++at_, ++oddities_) {
    if (*at_ != ' ' && *at_ != '\n' && *at_ != '\r' && *at_ != '\t') return *at_;
  }
  return '\0';
}

void JsonCursor::expect_end() {
  peek_past_spaces();
  if (at_ != end_) give_up();
}

bool JsonCursor::take_word(std::string_view word) {
  if (!std::string_view(at_, end_).starts_with(word)) return false;
  at_ += word.size();
  return true;
}

bool JsonCursor::boolean() {
  const bool truth = peek() == 't';
  if (!(truth ? take_word("true") : take_word("false"))) give_up();
  return truth;
}

std::optional<std::int64_t> JsonCursor::short_integer() {
  constexpr std::ptrdiff_t most_digits = 18;
  const bool negative = peek() == '-';
  const char* first = negative ? at_ + 1 : at_;
  const char* stop = first;
  std::int64_t number = 0;
  for (; stop != end_ && *stop >= '0' && *stop <= '9'; ++stop) {
    if (stop - first == most_digits) return std::nullopt;
    number = number * 10 + (*stop - '0');
  }
  if (stop == first || (*first == '0' && stop != at_ + 1)) return std::nullopt;
  if (stop != end_ && (*stop == '.' || *stop == 'e' || *stop == 'E')) return std::nullopt;
  at_ = stop;
  return negative ? -number : number;
}

std::string_view JsonCursor::unescaped_string(std::string& scratch) {
  scratch = std::string_view(scalar().get_string());
  return scratch;
}

Json JsonCursor::scalar() {
  DecodedSize size;
  return value(size);
}

Json JsonCursor::value(DecodedSize& size) {
  std::size_t length = 0;
  Json json = parse_next_json({at_, end_}, length, size, max_nesting - depth_);
  at_ += length;
  ++oddities_;
  return json;
}

Json JsonCursor::value_at(Mark start, DecodedSize size) const {
  std::size_t length = 0;
  return parse_next_json({start.at, end_}, length, size, max_nesting - depth_);
}

void JsonCursor::skip() {
  switch (peek()) {
    case '{':
      return skip_object();
    case '[':
      return items([this] { skip(); });
    case '"':
      skip_string();
      return;
    case 't':
    case 'f':
      boolean();
      return;
    default:
      if (!take_null() && !short_integer()) scalar();
  }
}

/// Gives the string as it is spelled.
std::string_view JsonCursor::skip_string() {
  if (peek() != '"') give_up();
  const auto is_short_escape = [this](const char* at) {
    return end_ - at >= 2 && *at == '\\' && (at[1] == '"' || at[1] == '\\' || at[1] == 'n');
  };
  const char* start = at_;
  const char* stop = end_of_plain_run(start + 1, end_);
  while (is_short_escape(stop)) stop = end_of_plain_run(stop + 2, end_);
  if (stop != end_ && *stop == '"') {
    at_ = stop + 1;
  } else {
    scalar();
  }
  return {start, at_};
}

void JsonCursor::skip_object() {
  // No key is repeated while they rise. After that, a search is worth it only among a few.
  constexpr std::size_t most_searched = 32;
  const std::size_t first = keys_.size();
  bool rising = true;
  sequence('{', '}', [&] {
    const std::string_view key = skip_string();
    const auto earlier = std::span(keys_).subspan(first);
    rising = rising && (earlier.empty() || earlier.back() < key);
    if (!rising &&
        (earlier.size() > most_searched || std::ranges::find(earlier, key) != earlier.end())) {
      ++oddities_;
    }
    keys_.push_back(key);
    expect(':');
    skip();
  });
  keys_.resize(first);
}

std::string JsonCursor::compact_text(const DecodedSize& size) {
  peek();
  const Mark start = mark();
  skip();
  return is_compact_since(start) ? std::string(start.at, at_) : write_json(value_at(start, size));
}

}  // namespace kubeloop::detail
