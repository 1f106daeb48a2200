#include "fuzz/target.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/utf8.hpp"

namespace kubeloop::fuzz {

std::vector<Target> all_targets() {
  std::vector<Target> all;
  for (const auto list : {value_targets, document_targets, object_targets, reply_targets,
                          review_targets, file_targets, cel_targets, elf_targets, trace_targets}) {
    const std::vector<Target> some = list();
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

void require(bool holds, std::string_view law) {
  if (!holds) throw std::logic_error("broken: " + std::string(law));
}

void check_message(const Error& error) {
  const std::string_view message = error.what();
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; };
  if (message.empty() || !detail::is_utf8(message) || std::ranges::any_of(message, is_control)) {
    require(false, "a message is one printable line: " + std::string(message));
  }
}

std::pair<std::string_view, std::string_view> split_line(std::string_view input) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) return {input, {}};
  return {input.substr(0, end), input.substr(end + 1)};
}

}  // namespace kubeloop::fuzz
