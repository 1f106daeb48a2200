// What the walkers of field tables share.
#pragma once

#include <kubeloop/object/detail/type_table.hpp>
#include <kubeloop/object/json.hpp>
#include <string>
#include <vector>

namespace kubeloop::detail {

template <class T>
const T& as(const void* value) {
  return *static_cast<const T*>(value);
}

template <class T>
T& as(void* value) {
  return *static_cast<T*>(value);
}

/// Quicker than assigning the view, which allows for overlap and is never inlined.
inline void assign_text(std::string& target, std::string_view text) {
  if (text.empty()) return target.clear();
  target = std::string(text);
}

/// For a table with an others_offset.
inline const JsonObject& other_fields_of(const TypeTable& table, const void* value) {
  return as<JsonObject>(static_cast<const char*>(value) + table.others_offset);
}
inline JsonObject& other_fields_of(const TypeTable& table, void* value) {
  return as<JsonObject>(static_cast<void*>(static_cast<char*>(value) + table.others_offset));
}

/// Whether a value is zero, empty or unset. A struct is if all its members are, and it keeps no
/// unknown JSON field. An enum never is.
bool is_zero(const TypeTable& table, const void* value);

/// The items of "a,b,c".
std::vector<std::string_view> split_commas(std::string_view list);

/// Throws DecodeError if the input says that it is something other than the table's kind.
void check_kind(const TypeTable& table, std::string_view api_version, std::string_view kind);

/// Where a walk stands, for messages.
class WalkPath {
 public:
  void enter(std::string_view name) { steps_.push_back({.name = name}); }
  void enter(std::size_t index) { steps_.push_back({.index = index, .is_index = true}); }
  void leave() { steps_.pop_back(); }
  [[nodiscard]] std::size_t depth() const { return steps_.size(); }

  /// "spec.containers[0].image".
  [[nodiscard]] std::string to_string() const;
  /// Throws DecodeError for this place in an object of type `root`.
  [[noreturn]] void fail(const TypeTable& root, std::string_view cause) const;

 private:
  struct Step {
    std::string_view name{};
    std::size_t index = 0;
    bool is_index = false;
  };
  std::vector<Step> steps_;
};

}  // namespace kubeloop::detail
