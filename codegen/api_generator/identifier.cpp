#include "identifier.hpp"

#include <cctype>

namespace kubeloop::codegen {
namespace {

// Keywords, and names that libc or compilers define as macros.
constexpr std::string_view reserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq stdin stdout stderr linux unix errno unknown_fields ";

bool is_upper(char letter) { return std::isupper(static_cast<unsigned char>(letter)) != 0; }
bool is_lower(char letter) { return std::islower(static_cast<unsigned char>(letter)) != 0; }
bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }

bool starts_word(std::string_view name, std::size_t at) {
  if (at == 0 || !is_upper(name[at])) return false;
  if (!is_upper(name[at - 1])) return true;
  // Inside capitals, the last begins a word, unless what follows is the "s" of "IPs" or the "v4"
  // of "IPv4". The "V3" of "APIV3" is a word too.
  const char next = at + 1 < name.size() ? name[at + 1] : ' ';
  const char after = at + 2 < name.size() ? name[at + 2] : ' ';
  if (name[at] == 'V' && is_digit(next)) return true;
  const bool plural = next == 's' && !is_lower(after);
  const bool version = next == 'v' && is_digit(after);
  return is_lower(next) && !plural && !version;
}

}  // namespace

std::string identifier(std::string_view wire_name) {
  if (wire_name == "*") return "all";
  std::string out;
  bool gap = false;
  for (std::size_t at = 0; at < wire_name.size(); ++at) {
    const char letter = wire_name[at];
    if (!is_upper(letter) && !is_lower(letter) && !is_digit(letter)) {
      gap = true;
      continue;
    }
    if ((gap || starts_word(wire_name, at)) && !out.empty()) out += '_';
    gap = false;
    out += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (reserved.find(' ' + out + ' ') != std::string_view::npos) out += '_';
  return out;
}

}  // namespace kubeloop::codegen
