#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/conditions.hpp>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "base/utf8.hpp"
#include "object/names.hpp"

namespace kubeloop {
namespace {

bool is_condition_reason(std::string_view reason) {
  constexpr std::size_t longest = 1024;
  const auto is_letter = [](char c) {
    return detail::to_lower(c) >= 'a' && detail::to_lower(c) <= 'z';
  };
  const auto is_last = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; };
  return !reason.empty() && reason.size() <= longest && is_letter(reason.front()) &&
         is_last(reason.back()) &&
         std::ranges::all_of(reason, [&](char c) { return is_last(c) || c == ',' || c == ':'; });
}

std::optional<std::string> condition_problem(const Condition& condition) {
  if (const auto problem = detail::label_key_problem(condition.type)) return "its type " + *problem;
  if (condition.status != "True" && condition.status != "False" && condition.status != "Unknown") {
    return fmt::format(R"(its status must be "True", "False" or "Unknown", not {})",
                       detail::quote(condition.status));
  }
  if (!is_condition_reason(condition.reason)) {
    return fmt::format(R"(its reason must be one word such as "AllReplicasUp", not {})",
                       detail::quote(condition.reason));
  }
  if (condition.observed_generation < 0) return "its observed generation must not be negative";
  return std::nullopt;
}

/// The message as a server would store it, so that setting it again is no change.
std::string storable_condition_message(std::string_view message) {
  constexpr std::size_t longest = 32'768;
  std::string stored;
  while (!message.empty()) {
    const auto character = detail::first_character(message);
    const std::size_t fitting = stored.size();
    detail::append_utf8(stored, character.code);
    if (stored.size() > longest) return stored.substr(0, fitting);
    message.remove_prefix(character.size);
  }
  return stored;
}

}  // namespace

bool set_condition(std::vector<Condition>& conditions, Condition condition, Time now) {
  if (const auto problem = condition_problem(condition)) {
    throw InvalidArgument(
        fmt::format("cannot set the condition {}: {}", detail::quote(condition.type), *problem));
  }
  condition.message = storable_condition_message(condition.message);
  if (!condition.last_transition_time) condition.last_transition_time = now;

  const auto old = std::ranges::find(conditions, condition.type, &Condition::type);
  if (old == conditions.end()) {
    conditions.push_back(std::move(condition));
    return true;
  }
  if (old->status == condition.status && old->last_transition_time) {
    condition.last_transition_time = old->last_transition_time;
  }
  if (*old == condition) return false;
  condition.unknown_fields = std::move(old->unknown_fields);
  *old = std::move(condition);
  return true;
}

const Condition* find_condition(const std::vector<Condition>& conditions, std::string_view type) {
  const auto found = std::ranges::find(conditions, type, &Condition::type);
  return found == conditions.end() ? nullptr : &*found;
}

bool remove_condition(std::vector<Condition>& conditions, std::string_view type) {
  // `type` may be a view of the very condition that goes.
  return std::erase_if(conditions, [unwanted = std::string{type}](const Condition& condition) {
           return condition.type == unwanted;
         }) > 0;
}

bool is_condition_true(const std::vector<Condition>& conditions, std::string_view type) {
  const Condition* condition = find_condition(conditions, type);
  return condition != nullptr && condition->status == "True";
}

bool is_condition_false(const std::vector<Condition>& conditions, std::string_view type) {
  const Condition* condition = find_condition(conditions, type);
  return condition != nullptr && condition->status == "False";
}

}  // namespace kubeloop
