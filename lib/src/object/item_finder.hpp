// Finds the items of a list that the steps of managed fields name.
#pragma once

#include <kubeloop/object/json.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace kubeloop::detail {

/// What a `k:` or `v:` step says of its item.
class ItemKey {
 public:
  /// Any other step names no item. Throws DecodeError.
  explicit ItemKey(std::string_view step);

  /// Whether that member of an item is part of its key.
  [[nodiscard]] bool has_part(std::string_view member) const;

 private:
  friend class ItemFinder;

  [[nodiscard]] bool matches(const Json& item, bool allows_defaults) const;

  std::optional<JsonObject> keys_;
  std::optional<Json> value_;
};

/// It indexes a long list when it is first asked. The list must stay as it is.
class ItemFinder {
 public:
  /// A list of at most so many items is searched instead.
  static constexpr std::size_t most_to_search = 16;

  explicit ItemFinder(const JsonArray& list) : list_(list) {}

  /// The first item that has the key, or null. A struct does not write zeros, so a part of it that
  /// the item lacks counts as "" or 0.
  [[nodiscard]] const Json* named(const ItemKey& key) { return first(key, false); }
  /// That, or else one that leaves part of its key to the server's default, as an applied
  /// configuration may.
  [[nodiscard]] const Json* find(const ItemKey& key) {
    const Json* item = named(key);
    return item != nullptr ? item : first(key, true);
  }

 private:
  using Names = std::vector<std::string>;
  using FirstByText = std::unordered_map<std::string, const Json*>;
  /// The items by which members of a key they have.
  using Groups = std::map<Names, FirstByText>;

  [[nodiscard]] const Json* first(const ItemKey& key, bool allows_defaults);
  [[nodiscard]] const Json* first_equal_to(const Json& value);
  [[nodiscard]] const Groups& groups_for(const JsonObject& keys);

  const JsonArray& list_;
  FirstByText by_value_;
  /// For each set of members that a key has had.
  std::map<Names, Groups> by_keys_;
};

}  // namespace kubeloop::detail
