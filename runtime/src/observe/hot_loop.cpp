#include "observe/hot_loop.hpp"

#include <algorithm>

namespace kubeloop::detail {

std::optional<HotLoop> HotLoopDetector::updated(
    const ObjectKey& key, TimePoint now, const std::function<std::vector<FieldChange>()>& changes) {
  if (now - swept_ >= period) {
    std::erase_if(keys_, [now](const auto& entry) { return now - entry.second.since >= period; });
    swept_ = now;
  }
  History& history = keys_[key];
  if (history.reconciles == 0 || now - history.since >= period) history = {.since = now};
  if (history.reconciles >= last_examined) return std::nullopt;
  if (++history.reconciles < first_examined) return std::nullopt;

  bool progress = false;
  for (const FieldChange& change : changes()) {
    if (!note_flip(history.fields[{change.object, change.path}], change)) progress = true;
  }
  if (progress) history.excuse();
  std::optional<HotLoop> found = history.verdict();
  if (found) history.reconciles = last_examined;
  if (history.reconciles == last_examined) history.fields.clear();
  return found;
}

void HotLoopDetector::requested(const ObjectKey& key) {
  if (const auto found = keys_.find(key); found != keys_.end()) found->second.excuse();
}

bool HotLoopDetector::note_flip(Field& field, const FieldChange& change) const {
  const bool by_us = std::ranges::find(change.managers, own_manager_) != change.managers.end();
  if (by_us) {
    field.own = true;
  } else if (!change.managers.empty()) {
    field.other_manager = change.managers.front();
  }
  field.is_time = change.is_time;

  constexpr std::size_t most_values = 8;
  if (field.values.empty() || field.values.back() != change.before) {
    field.values.push_back(change.before);
  }
  const bool went_back = std::ranges::find(field.values, change.after) != field.values.end();
  field.values.push_back(change.after);
  while (field.values.size() > most_values) field.values.erase(field.values.begin());

  const bool flipped = went_back || (change.is_time && by_us);
  if (flipped) ++field.flips;
  return flipped;
}

void HotLoopDetector::History::excuse() {
  for (auto& [place, field] : fields) {
    if (!field.contested()) field.flips = 0;
  }
}

std::optional<HotLoop> HotLoopDetector::History::verdict() const {
  // A condition's time moves because its status does, and a status because a spec does.
  const auto blame = [](const auto& entry) {
    const Field& field = entry.second;
    const bool suspect = field.flips >= flips_to_report / 2;
    return std::tuple(suspect, field.contested(), !field.is_time, field.flips);
  };
  const auto is_hot = [](const auto& entry) { return entry.second.flips >= flips_to_report; };
  if (std::ranges::none_of(fields, is_hot)) return std::nullopt;
  const auto& [place, field] = *std::ranges::max_element(fields, {}, blame);
  return HotLoop{place.first, place.second, field.other_manager};
}

}  // namespace kubeloop::detail
