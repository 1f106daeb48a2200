#include "webhook/list_pairing.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>

namespace kubeloop::detail {
namespace {

/// Past this many candidate pairs, what is left pairs in order.
constexpr std::size_t most_pairs_to_weigh = 250'000;

/// How many values, other than zeros, both hold at the same place.
std::size_t shared_values(const Json& left, const Json& right) {
  std::size_t count = 0;
  if (left.is_object() && right.is_object()) {
    for (const auto& member : left.get_object()) {
      const Json* other = right.get_object().if_contains(member.key());
      if (other != nullptr) count += shared_values(member.value(), *other);
    }
  } else if (left.is_array() && right.is_array()) {
    const std::size_t size = std::min(left.get_array().size(), right.get_array().size());
    for (std::size_t i = 0; i < size; ++i) count += shared_values(left.at(i), right.at(i));
  } else if (left == right && !left.is_null() && left != Json("") && left != Json(0) &&
             left != Json(false)) {
    count = 1;
  }
  return count;
}

/// Empty if the element has none of the keys.
std::string element_identity(const Json& element, const std::vector<std::string_view>& keys) {
  JsonObject identity;
  for (const std::string_view key : keys) {
    const Json* value = element.is_object() ? element.get_object().if_contains(key) : nullptr;
    if (value != nullptr && *value != Json("")) identity[key] = *value;
  }
  return identity.empty() ? "" : write_json(identity);
}

class ListPairing {
 public:
  ListPairing(const JsonArray& before, const JsonArray& after)
      : before_(before), after_(after), origins_(after.size()), taken_(before.size()) {}

  /// Of equal elements, each should keep its own place.
  void pair_unmoved() {
    const std::size_t size = std::min(before_.size(), after_.size());
    for (std::size_t i = 0; i < size; ++i) {
      if (before_[i] == after_[i]) pair(i, i);
    }
  }

  template <class Identify>
  void pair_by(Identify identify) {
    std::multimap<std::string, std::size_t> waiting;
    for (const std::size_t old : free_before()) waiting.emplace(identify(before_[old]), old);
    waiting.erase("");
    for (const std::size_t fresh : free_after()) {
      const std::string identity = identify(after_[fresh]);
      const auto found = waiting.lower_bound(identity);
      if (found == waiting.end() || found->first != identity) continue;
      pair(found->second, fresh);
      waiting.erase(found);
    }
  }

  void pair_alike(std::size_t least_shared) {
    const std::vector<std::size_t> olds = free_before();
    const std::vector<std::size_t> news = free_after();
    const bool weighs_all = olds.size() * news.size() <= most_pairs_to_weigh;
    // The most in common comes first, and then the nearest.
    std::vector<std::tuple<std::ptrdiff_t, std::size_t, std::size_t, std::size_t>> candidates;
    for (std::size_t i = 0; i < olds.size(); ++i) {
      const std::size_t end = weighs_all ? news.size() : std::min(i + 1, news.size());
      for (std::size_t j = weighs_all ? 0 : i; j < end; ++j) {
        const std::size_t shared = shared_values(before_[olds[i]], after_[news[j]]);
        if (shared < least_shared) continue;
        candidates.emplace_back(-static_cast<std::ptrdiff_t>(shared),
                                std::max(i, j) - std::min(i, j), olds[i], news[j]);
      }
    }
    std::ranges::sort(candidates);
    for (const auto& [rank, distance, old, fresh] : candidates) {
      if (!taken_[old] && !origins_[fresh]) pair(old, fresh);
    }
  }

  std::vector<std::optional<std::size_t>> origins() && { return std::move(origins_); }

 private:
  void pair(std::size_t old, std::size_t fresh) {
    origins_[fresh] = old;
    taken_[old] = true;
  }

  [[nodiscard]] std::vector<std::size_t> free_before() const {
    std::vector<std::size_t> indexes;
    for (std::size_t i = 0; i < taken_.size(); ++i) {
      if (!taken_[i]) indexes.push_back(i);
    }
    return indexes;
  }

  [[nodiscard]] std::vector<std::size_t> free_after() const {
    std::vector<std::size_t> indexes;
    for (std::size_t i = 0; i < origins_.size(); ++i) {
      if (!origins_[i]) indexes.push_back(i);
    }
    return indexes;
  }

  const JsonArray& before_;
  const JsonArray& after_;
  std::vector<std::optional<std::size_t>> origins_;
  std::vector<bool> taken_;
};

}  // namespace

std::vector<std::optional<std::size_t>> pair_elements(const JsonArray& before,
                                                      const JsonArray& after,
                                                      const std::vector<std::string_view>& keys) {
  const std::vector<std::string_view> usual_keys{"name"};
  ListPairing pairing(before, after);
  if (before.size() == after.size()) pairing.pair_unmoved();
  pairing.pair_by([](const Json& element) { return write_json(element); });
  pairing.pair_by([&](const Json& element) {
    return element_identity(element, keys.empty() ? usual_keys : keys);
  });
  pairing.pair_alike(keys.empty() ? 0 : 1);
  return std::move(pairing).origins();
}

}  // namespace kubeloop::detail
