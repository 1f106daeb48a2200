// Tests a reconciler with changes that are made up from the schema of its kind.
#pragma once

#include <iosfwd>
#include <kubeloop/harness/explore.hpp>
#include <kubeloop/object/crd.hpp>
#include <map>
#include <string>
#include <vector>

namespace kubeloop::fake {

/// Which changes `explore_changes` tries.
///
/// Fields are named by their JSON path, with `[*]` for the items of a list and `.*` for the values
/// of a map: "spec.image", "spec.users[*].role".
struct ChangeOptions {
  /// To repeat a failure, give its seed here and set `seeds` to 1.
  std::uint64_t first_seed = 1;
  /// How many random sequences follow the single changes. It may be 0.
  int seeds = 50;
  /// The most changes in one sequence.
  int most_changes = 4;
  /// A field gets these values in place of made-up ones.
  std::map<std::string, std::vector<Json>> values{};
  /// These fields, and all below them, are not changed.
  std::vector<std::string> leave_out{};
  /// Its seed is replaced, and its log gets only what the fake says that it does not model.
  ClusterOptions cluster{};
};

/// What `explore_changes` tried, when all of it passed.
struct ChangeSummary {
  /// How many `sequences` passed, and how many `changes` the server accepted in them.
  int sequences = 0;
  int changes = 0;
  /// How many of those sequences went back to the first spec from one that cannot work.
  int recoveries = 0;
  /// Fields that were changed, and the operator never did anything about it.
  std::vector<std::string> without_effect{};
  /// Fields of which the server refused every change. They are immutable, or need `values`.
  std::vector<std::string> refused{};

  /// A line of totals, and a line each for the fields without effect and the refused ones, if any.
  [[nodiscard]] std::string to_string() const;
};

/// Writes `to_string`.
std::ostream& operator<<(std::ostream& out, const ChangeSummary& summary);

namespace detail {
ChangeSummary explore_changes(const kubeloop::detail::TypeTable& table, const void* object,
                              const std::function<void(Cluster&)>& set_up,
                              const ChangeOptions& options);
}

/// Creates `object` and changes its spec: each field by itself and back, and then in random
/// sequences. Each must end as if its last spec had been the first. After a spec that cannot work,
/// the first spec must work again. A failure is shrunk, and thrown as ExploreFailure.
///
/// `set_up` adds the reconcilers and all that the object needs, and ends with `settle`. The object
/// is created and changed within that call, so reconcilers and invariants may refer to its locals.
template <CustomResource T>
ChangeSummary explore_changes(const T& object, const std::function<void(Cluster&)>& set_up,
                              const ChangeOptions& options = {}) {
  return detail::explore_changes(*kubeloop::detail::table_of<T>(), &object, set_up, options);
}

}  // namespace kubeloop::fake
