#include "base/text_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <kubeloop/base/error.hpp>
#include <memory>
#include <system_error>

#include "base/quote.hpp"
#include "base/size_text.hpp"
#include "base/utf8.hpp"

namespace kubeloop::detail {
namespace {

struct CloseInputFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

[[noreturn]] void fail_to_read_file(std::string_view name, int code) {
  throw Error(fmt::format("cannot read {}: {}", name, std::generic_category().message(code)));
}

[[noreturn]] void refuse_large_file(std::string_view name, std::size_t limit) {
  throw Error(fmt::format("cannot read {}: it is larger than {}", name, describe_size(limit)));
}

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) throw DecodeError("the text is UTF-16, but ends inside a character");
  const auto take_unit = [&]() -> char32_t {
    const char32_t high = static_cast<unsigned char>(bytes[big_endian ? 0 : 1]);
    const char32_t low = static_cast<unsigned char>(bytes[big_endian ? 1 : 0]);
    bytes.remove_prefix(2);
    return (high << 8U) | low;
  };
  std::string text;
  while (!bytes.empty()) {
    char32_t code = take_unit();
    if (code >= 0xD800 && code <= 0xDFFF) {
      const char32_t second = bytes.empty() ? 0 : take_unit();
      if (code > 0xDBFF || second < 0xDC00 || second > 0xDFFF) {
        throw DecodeError("the text is UTF-16, but holds half of a surrogate pair");
      }
      code = 0x10000 + ((code - 0xD800) << 10U) + (second - 0xDC00);
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
  const std::string name = '"' + printable(path.string()) + '"';
  if (path.native().find('\0') != std::string::npos) fail_to_read_file(name, EINVAL);
  // "e" keeps the descriptor from a program that another thread starts meanwhile.
  const std::unique_ptr<std::FILE, CloseInputFile> file{std::fopen(path.c_str(), "rbe")};
  if (!file) fail_to_read_file(name, errno);
  std::error_code has_no_size;
  const auto size = std::filesystem::file_size(path, has_no_size);
  if (!has_no_size && size > limit) refuse_large_file(name, limit);
  return read_stream(file.get(), name, limit);
}

std::string read_stream(std::FILE* stream, std::string_view name, std::size_t limit) {
  constexpr std::size_t piece = std::size_t{16} << 10U;
  std::string bytes;
  while (std::feof(stream) == 0) {
    const std::size_t used = bytes.size();
    bytes.resize(used + piece);
    const std::size_t count = std::fread(&bytes[used], 1, piece, stream);
    if (std::ferror(stream) != 0) {
      if (errno != EINTR) fail_to_read_file(name, errno);
      std::clearerr(stream);
    }
    bytes.resize(used + count);
    if (bytes.size() > limit) refuse_large_file(name, limit);
  }
  return bytes;
}

std::string decode_text(std::string bytes) {
  const std::string_view view = bytes;
  if (view.starts_with("\xFF\xFE")) return utf16_to_utf8(view.substr(2), false);
  if (view.starts_with("\xFE\xFF")) return utf16_to_utf8(view.substr(2), true);
  // Without a mark, UTF-16 shows in the zero halves of two leading ASCII characters.
  if (view.size() >= 4 && (view[0] == '\0') != (view[1] == '\0') &&
      (view[0] == '\0') == (view[2] == '\0') && (view[1] == '\0') == (view[3] == '\0')) {
    return utf16_to_utf8(view, view[0] == '\0');
  }
  if (view.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::string normalize_lines(std::string_view text) {
  std::string lines;
  lines.reserve(text.size() + 1);
  while (!text.empty()) {
    while (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    const auto line = text.substr(0, text.find_first_of("\r\n"));
    lines += line;
    lines += '\n';
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return lines;
}

}  // namespace kubeloop::detail
