#include "controller/displaced_fields.hpp"

#include <algorithm>
#include <array>
#include <kubeloop/object/codec.hpp>
#include <set>

#include "base/ascii.hpp"
#include "controller/field_walk.hpp"
#include "controller/stored_json.hpp"
#include "object/item_finder.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

constexpr int most_dry_runs = 48;

/// A rule between two values, such as a request above its limit, can be met by removing one too.
/// That is for a person to decide, so only a refusal in these words lets anything go.
constexpr auto words_of_exclusion = std::to_array<std::string_view>({"more than 1",
                                                                     "more than one",
                                                                     "only one",
                                                                     "exactly one",
                                                                     "at most one",
                                                                     "one of",
                                                                     "oneof",
                                                                     "mutually exclusive",
                                                                     "both",
                                                                     "either",
                                                                     "may not be specified",
                                                                     "must not be specified",
                                                                     "cannot be specified",
                                                                     "may not be set",
                                                                     "must not be set",
                                                                     "cannot be set",
                                                                     "only allowed",
                                                                     "only be set",
                                                                     "only be specified",
                                                                     "only be used",
                                                                     "must be empty",
                                                                     "must be unset",
                                                                     "must be nil",
                                                                     "not allowed when",
                                                                     "forbidden otherwise",
                                                                     "has("});

bool speaks_of_exclusion(const StatusCause& cause) {
  const std::string text = to_lower(cause.message);
  return std::ranges::any_of(words_of_exclusion, [&text](std::string_view words) {
    return text.find(words) != std::string::npos;
  });
}

/// An object in which the configuration makes a choice, beside members that it does not set.
struct Choice {
  FieldPlace place{};
  /// The stored object, with that choice made.
  JsonObject chosen{};
  std::vector<std::string> rivals{};
};

std::optional<Choice> choice_at(const FieldPlace& place, const Json& wanted, const Json& stored) {
  Choice choice{.place = place, .chosen = lookup::members(stored)};
  bool chooses = false;
  for (const auto& member : lookup::members(wanted)) {
    const Json& value = member.value();
    const Json& present = lookup::at(stored, member.key());
    if (present.is_null() || ((value.is_string() || value.is_bool()) && value != present)) {
      choice.chosen[member.key()] = value;
      chooses = true;
    }
  }
  for (const auto& member : lookup::members(stored)) {
    if (!lookup::has(wanted, member.key())) choice.rivals.emplace_back(member.key());
  }
  return chooses && !choice.rivals.empty() ? std::optional(std::move(choice)) : std::nullopt;
}

/// Items of a list have the same name, or several have none.
bool speaks_of_namesakes(const StatusCause& cause) {
  return (cause.reason == "FieldValueDuplicate" || cause.reason == "FieldValueRequired") &&
         cause.field.ends_with("].name");
}

/// The stored items that are wanted ones under another key, as when a port's number was edited.
FieldSet namesakes_at(const FieldPlace& place, const JsonArray& wanted, const JsonArray& stored,
                      const FieldSet& owned) {
  FieldSet namesakes;
  const FieldSet* items = place.in(owned);
  if (items == nullptr) return namesakes;
  std::set<std::string_view> names;
  for (const Json& item : wanted) names.insert(lookup::text(item, "name"));
  ItemFinder in_wanted(wanted);
  ItemFinder in_stored(stored);
  for (const FieldSet::Child& child : items->children()) {
    const ItemKey key(child.step);
    const Json* present = in_stored.find(key);
    if (present == nullptr || in_wanted.find(key) != nullptr) continue;
    if (names.contains(lookup::text(*present, "name"))) {
      namesakes |= place.item(present - stored.data(), child.step).as_set();
    }
  }
  return namesakes;
}

class DryRuns {
 public:
  DryRuns(ResourceAccess access, const Json& stored)
      : access_(std::move(access)), metadata_(from_json<ObjectMeta>(stored.at("metadata"))) {}

  /// The fewest rivals without which the server takes the choice. None if no removal helps.
  Task<std::vector<std::string>> displaced_by(const Choice& choice) {
    std::vector<std::string> gone;
    if (co_await passes(choice, gone)) co_return gone;
    for (const std::string& rival : choice.rivals) {
      gone.assign(1, rival);
      if (co_await passes(choice, gone)) co_return gone;
    }
    gone = choice.rivals;
    if (gone.size() == 1 || !co_await passes(choice, gone)) co_return std::vector<std::string>();
    for (const std::string& rival : choice.rivals) {
      std::erase(gone, rival);
      if (!co_await passes(choice, gone)) gone.push_back(rival);
    }
    co_return left_ > 0 ? gone : std::vector<std::string>();
  }

 private:
  Task<bool> passes(const Choice& choice, const std::vector<std::string>& gone) {
    if (left_ == 0) co_return false;
    --left_;
    JsonObject trial = choice.chosen;
    for (const std::string& name : gone) trial.erase(name);
    const auto replacing = [](const std::string& pointer, Json value) {
      return JsonObject{{"op", "replace"}, {"path", pointer}, {"value", std::move(value)}};
    };
    const Patch patch = Patch::json(
        JsonArray{replacing("/metadata/resourceVersion", Json(metadata_.resource_version)),
                  replacing(choice.place.pointer, std::move(trial))});
    try {
      co_await receive_json(access_,
                            access_.patch(key_of(metadata_), patch, "", {.dry_run = true}));
    } catch (const ApiError& error) {
      if (error.is_invalid()) co_return false;
      throw;
    }
    co_return true;
  }

  ResourceAccess access_;
  ObjectMeta metadata_;
  int left_ = most_dry_runs;
};

}  // namespace

bool may_be_about_alternatives(const ApiError& refusal) {
  return refusal.is_invalid() && refusal.status().details &&
         std::ranges::any_of(refusal.status().details->causes, [](const StatusCause& cause) {
           return speaks_of_exclusion(cause) || speaks_of_namesakes(cause);
         });
}

Task<FieldSet> find_displaced_fields(ResourceAccess access, Json stored, Json configuration,
                                     FieldSet owned, ApiError refusal) {
  std::vector<Choice> choices;
  FieldSet displaced;
  // A server gives one cause for each item of a list.
  std::set<std::string> with_namesakes;
  std::set<std::string> with_exclusions;
  for (const StatusCause& cause : refusal.status().details->causes) {
    if (speaks_of_namesakes(cause)) with_namesakes.insert(without_indexes(cause.field));
    if (speaks_of_exclusion(cause)) with_exclusions.insert(without_indexes(cause.field));
  }
  const auto look = [&](const FieldPlace& place, const Json& wanted, const Json& present) {
    if (with_namesakes.contains(place.path + ".name")) {
      displaced |= namesakes_at(place, lookup::items(wanted), lookup::items(present), owned);
    }
    const bool is_named = std::ranges::any_of(with_exclusions, [&place](const std::string& field) {
      return field.starts_with(place.path) || place.path.starts_with(field);
    });
    if (auto choice = is_named ? choice_at(place, wanted, present) : std::nullopt) {
      choices.push_back(std::move(*choice));
    }
  };
  walk_fields(configuration, stored, owned, look);
  DryRuns server(std::move(access), stored);
  for (const Choice& choice : choices) {
    const std::vector<std::string> rivals = co_await server.displaced_by(choice);
    for (const std::string& rival : rivals) displaced |= choice.place.member(rival).as_set();
  }
  co_return displaced;
}

}  // namespace kubeloop::detail
