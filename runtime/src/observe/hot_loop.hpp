#pragma once

#include <functional>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/object/object_key.hpp>
#include <map>
#include <optional>
#include <unordered_map>

#include "observe/field_changes.hpp"

namespace kubeloop::detail {

struct HotLoop {
  std::string object{};
  std::string field{};
  /// Empty if no other is known to write the field.
  std::string other_manager{};

  bool operator==(const HotLoop&) const = default;
};

/// Tells a key that reconciles in circles from one that is only busy. Knows no clock.
///
/// A field flips when it goes back to a value that it had lately, or when the controller itself
/// writes yet another time in it. Any other new value is progress. Progress or a timer clears the
/// count of flips, but for a field that the controller and another manager take from each other.
class HotLoopDetector {
 public:
  /// A key is judged afresh, and reported at most once, in each period.
  static constexpr Duration period = std::chrono::minutes(1);
  static constexpr int flips_to_report = 10;
  /// Comparing objects is dear, so it is done only for these of a key's reconciles in a period.
  static constexpr int first_examined = 6;
  static constexpr int last_examined = 50;

  explicit HotLoopDetector(std::string own_manager) : own_manager_(std::move(own_manager)) {}

  /// For a reconcile that updates caused. `changes` is called only if they are needed.
  std::optional<HotLoop> updated(const ObjectKey& key, TimePoint now,
                                 const std::function<std::vector<FieldChange>()>& changes);
  /// For a reconcile that a timer or a call from outside caused.
  void requested(const ObjectKey& key);

  [[nodiscard]] std::size_t remembered_keys() const { return keys_.size(); }

 private:
  struct Field {
    std::vector<std::size_t> values{};
    int flips = 0;
    bool is_time = false;
    /// The controller has held it.
    bool own = false;
    std::string other_manager{};

    [[nodiscard]] bool contested() const { return own && !other_manager.empty(); }
  };
  struct History {
    TimePoint since{};
    int reconciles = 0;
    /// By object and path.
    std::map<std::pair<std::string, std::string>, Field> fields{};

    void excuse();
    [[nodiscard]] std::optional<HotLoop> verdict() const;
  };

  /// False if the change is progress.
  bool note_flip(Field& field, const FieldChange& change) const;

  std::string own_manager_;
  std::unordered_map<ObjectKey, History> keys_;
  TimePoint swept_{};
};

}  // namespace kubeloop::detail
