// The `pattern` and `format` of a string in a schema.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace kubeloop::fake::detail {

/// A regular expression in Go's syntax, which matches in linear time. It is compiled on first use.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);
  ~Pattern();

  /// Why it is malformed. Empty if it is not.
  [[nodiscard]] std::string problem() const;
  /// Whether it matches anywhere in `text`.
  [[nodiscard]] bool matches(std::string_view text) const;

 private:
  const re2::RE2& compiled() const;

  std::string expression_;
  mutable std::once_flag once_;
  mutable std::unique_ptr<re2::RE2> compiled_;
};

/// True too for a format that is not checked.
bool fits_format(std::string_view format, std::string_view text);

/// Whether a server checks this format and `fits_format` does not.
bool is_unmodelled_format(std::string_view format);

}  // namespace kubeloop::fake::detail
