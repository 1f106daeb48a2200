#pragma once

#include <cstddef>
#include <cstdint>
#include <kubeloop/object/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "object/decoded_size.hpp"
#include "object/json_plain_run.hpp"

namespace kubeloop::detail {

/// Walks JSON text from left to right, for a caller that knows what should come next.
///
/// It reads only the easy tokens itself: punctuation, literals, short integers and ASCII strings.
/// It hands any other to Boost.JSON, and so accepts exactly the texts that parse_json does. Where
/// the text is not what was asked for, it throws a DecodeError that is not meant for users.
class JsonCursor {
 public:
  struct Mark {
    const char* at;
    std::size_t oddities;
  };

  explicit JsonCursor(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  [[noreturn]] static void give_up();

  /// The first byte of the next token, or zero at the end.
  char peek() { return at_ != end_ && *at_ > ' ' ? *at_ : peek_past_spaces(); }
  void expect_end();
  /// How many objects and lists are open.
  [[nodiscard]] std::size_t depth() const { return depth_; }

  bool take_null() { return peek() == 'n' && take_word("null"); }
  bool boolean();
  /// Takes nothing unless the next token is an integer of at most 18 digits.
  std::optional<std::int64_t> short_integer();

  /// A view into the text or, where the string has escapes, into `scratch`.
  std::string_view string(std::string& scratch) {
    if (peek() != '"') give_up();
    const char* stop = end_of_plain_run(at_ + 1, end_);
    if (stop == end_ || *stop != '"') return unescaped_string(scratch);
    const std::string_view contents(at_ + 1, stop);
    at_ = stop + 1;
    return contents;
  }

  /// Calls `read(key)` before the value of each member of an object. It must take that value.
  template <class Read>
  void members(Read read) {
    std::string scratch;
    sequence('{', '}', [&] {
      const std::string_view key = string(scratch);
      expect(':');
      read(key);
    });
  }

  /// Calls `read()` before each item of a list. It must take that item.
  template <class Read>
  void items(Read read) {
    sequence('[', ']', read);
  }

  /// The next value as a document, which is added to `size`.
  Json value(DecodedSize& size);
  /// Checks the next value, and passes it.
  void skip();
  /// The next value as write_json would write it. That may take a document, within `size`.
  std::string compact_text(const DecodedSize& size);

  [[nodiscard]] Mark mark() const { return {.at = at_, .oddities = oddities_}; }
  /// The value that began at the mark, which was made at the present depth.
  [[nodiscard]] Json value_at(Mark start, DecodedSize size) const;
  /// True only if write_json would give back all the text since the mark, to the letter. It knows
  /// of repeated keys only in what was skipped.
  [[nodiscard]] bool is_compact_since(Mark start) const { return oddities_ == start.oddities; }

 private:
  template <class Read>
  void sequence(char opening, char closing, Read read) {
    expect(opening);
    if (++depth_ > max_nesting) give_up();
    if (!take(closing)) {
      do {
        read();
      } while (take(','));
      expect(closing);
    }
    --depth_;
  }

  bool take(char letter) {
    if (peek() != letter) return false;
    ++at_;
    return true;
  }

  void expect(char letter) {
    if (!take(letter)) give_up();
  }

  /// A string or a number that is not easy.
  Json scalar();
  char peek_past_spaces();
  bool take_word(std::string_view word);
  std::string_view unescaped_string(std::string& scratch);
  std::string_view skip_string();
  void skip_object();

  const char* at_;
  const char* end_;
  std::size_t depth_ = 0;
  /// Counts the places that write_json might write differently.
  std::size_t oddities_ = 0;
  /// Those of the objects that are being skipped.
  std::vector<std::string_view> keys_;
};

}  // namespace kubeloop::detail
