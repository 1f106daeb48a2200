// The built-in types may be newer than the rules of the fake, which stores their fields all the
// same.
#pragma once

#include <kubeloop/object/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "fake/schema/schema.hpp"

namespace kubeloop::fake::detail {

/// The fake has the rules of Kubernetes 1.34, and says so when it is asked for its version.
inline constexpr int modelled_release = 34;

/// Where the objects of a built-in kind can hold a field that `modelled_release` lacks.
class NewerFields {
 public:
  NewerFields() = default;
  explicit NewerFields(const Schema& kind);

  /// Those that the object has, as in "PodSpec.schedulingGroup".
  [[nodiscard]] std::vector<std::string> set_in(const Json& object) const;

 private:
  struct Place {
    /// An empty step stands for each item of a list or a map.
    std::vector<std::string_view> path{};
    std::string name{};
  };

  void find_places(const Schema& schema, std::vector<std::string_view>& path,
                   std::vector<const Schema*>& outer);

  std::vector<Place> places_;
};

}  // namespace kubeloop::fake::detail
