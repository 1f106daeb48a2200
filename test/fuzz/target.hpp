// A fuzz target feeds any bytes to a parser, and checks laws that hold for all that it accepts.
#pragma once

#include <kubeloop/base/error.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kubeloop::fuzz {

using Texts = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// Any exception is a failure.
  void (*run)(std::string_view input);
  /// Good inputs to start from.
  Texts (*seeds)();
  /// Words for the fuzzer to try besides those in the seeds, separated by spaces.
  std::string_view words{};
};

std::vector<Target> value_targets();
std::vector<Target> document_targets();
std::vector<Target> object_targets();
std::vector<Target> reply_targets();
std::vector<Target> review_targets();
std::vector<Target> file_targets();
std::vector<Target> cel_targets();
std::vector<Target> elf_targets();
std::vector<Target> trace_targets();
std::vector<Target> all_targets();

/// Throws std::logic_error unless the law holds.
void require(bool holds, std::string_view law);

/// Requires a message that is UTF-8, of one line, and cannot steer a terminal.
void check_message(const Error& error);

/// What `parse` gives, or nothing if it refuses with `Refusal`. Other exceptions pass.
template <class Refusal = DecodeError, class Parse>
auto attempt(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Refusal& error) {
    check_message(error);
    return std::nullopt;
  }
}

/// The first line and the rest, for a target that takes two things.
std::pair<std::string_view, std::string_view> split_line(std::string_view input);

}  // namespace kubeloop::fuzz
