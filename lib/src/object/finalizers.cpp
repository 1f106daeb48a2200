#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/finalizers.hpp>

#include "base/quote.hpp"
#include "object/names.hpp"

namespace kubeloop {

bool has_finalizer(const ObjectMeta& metadata, std::string_view name) {
  return std::ranges::find(metadata.finalizers, name) != metadata.finalizers.end();
}

bool add_finalizer(ObjectMeta& metadata, std::string_view name) {
  if (const auto problem = detail::label_key_problem(name)) {
    throw InvalidArgument(fmt::format("the finalizer {} {}", detail::quote(name), *problem));
  }
  if (has_finalizer(metadata, name)) return false;
  metadata.finalizers.emplace_back(name);
  return true;
}

bool remove_finalizer(ObjectMeta& metadata, std::string_view name) {
  // `name` may be a view of the very finalizer that goes.
  return std::erase(metadata.finalizers, std::string{name}) > 0;
}

}  // namespace kubeloop
