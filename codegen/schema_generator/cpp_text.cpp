#include "cpp_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "../api_generator/identifier.hpp"
#include "base/utf8.hpp"

namespace kubeloop::codegen {
namespace {

// Beyond what `identifier` avoids: more macros of compilers and libc, and generated code's own
// names.
constexpr std::string_view awkward_names =
    " typeof i386 mips sparc sun vax math_errhandling h_addr h_errno s6_addr s6_addr16 s6_addr32"
    " sa_handler sa_sigaction si_addr si_band si_fd si_int si_pid si_ptr si_status si_uid si_value"
    " st_atime st_ctime st_mtime d_fileno ifr_addr ifr_data ifr_flags ifr_map ifr_metric ifr_mtu"
    " ifr_name std kubeloop boost other_fields BUFSIZ EOF FILE INFINITY NAN NULL KubeloopOwner ";

bool is_awkward(const std::string& name) {
  return awkward_names.find(' ' + name + ' ') != std::string_view::npos ||
         name.starts_with("kubeloop_");
}

bool is_ascii_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_ascii_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_ascii_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }

/// Control characters, line separators, and the marks that reorder what a reader sees.
bool is_unfit_for_comment(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x061C || code == 0x200E ||
         code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::vector<std::string> comment_lines(std::string_view text) {
  std::vector<std::string> lines(1);
  while (!text.empty()) {
    const auto character = detail::first_character(text);
    if (character.code == '\n') {
      lines.emplace_back();
    } else {
      detail::append_utf8(lines.back(),
                          is_unfit_for_comment(character.code) ? U' ' : character.code);
    }
    text.remove_prefix(character.size);
  }
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

}  // namespace

std::string value_name(std::string_view wire_name) {
  std::string name = identifier(wire_name);
  if (name.empty()) return wire_name.empty() ? "empty" : "unnamed";
  if (is_ascii_digit(name.front())) return '_' + name;
  return is_awkward(name) ? name + '_' : name;
}

std::string name_part(std::string_view wire_name) {
  std::string part;
  bool capital = true;
  for (const char letter : wire_name) {
    const bool kept = is_ascii_lower(letter) || is_ascii_upper(letter) || is_ascii_digit(letter);
    if (kept)
      part += capital && is_ascii_lower(letter) ? static_cast<char>(letter - 'a' + 'A') : letter;
    capital = !kept;
  }
  return part.empty() ? "Unnamed" : part;
}

std::string type_name(std::string_view wire_name) {
  const std::string name = name_part(wire_name);
  if (is_ascii_digit(name.front())) return "Type" + name;
  return is_awkward(name) ? name + '_' : name;
}

std::string NameScope::claim(const std::string& name) {
  std::string free = name;
  for (int count = 2; !taken_.insert(free).second; ++count) {
    free = fmt::format("{}{}{}", name, name.ends_with('_') ? "" : "_", count);
  }
  return free;
}

std::string comment(std::string_view text, std::string_view indent) {
  const std::size_t width = 96 - indent.size();
  std::string out;
  for (const std::string& whole : comment_lines(text)) {
    std::string_view rest = whole;
    do {
      std::size_t end = rest.size() <= width ? rest.size() : rest.rfind(' ', width);
      if (end == std::string_view::npos || end < rest.find_first_not_of(' '))
        end = rest.find(' ', width);
      std::string_view line = rest.substr(0, end);
      rest.remove_prefix(std::min(rest.find_first_not_of(' ', line.size()), rest.size()));
      line = line.substr(0, line.find_last_not_of(' ') + 1);
      // A final backslash, or its trigraph, would swallow the next line of code.
      const bool splices = line.ends_with('\\') || line.ends_with("?\?/");
      out +=
          fmt::format("{}///{}{}{}\n", indent, line.empty() ? "" : " ", line, splices ? " //" : "");
    } while (!rest.empty());
  }
  return out;
}

std::string literal(std::string_view text) {
  std::string out = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code >= 0x7F) {
      out += fmt::format("\\{:03o}", code);
      continue;
    }
    if (letter == '"' || letter == '\\' || (letter == '?' && out.back() == '?')) out += '\\';
    out += letter;
  }
  return out + '"';
}

}  // namespace kubeloop::codegen
