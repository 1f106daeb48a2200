#pragma once

#include <kubeloop/object/field_path.hpp>
#include <kubeloop/object/resource.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace kubeloop {

namespace detail {
struct Extraction;

/// Fills `part`, which is a default value.
std::shared_ptr<const Extraction> extract(const TypeTable& table, const void* object,
                                          std::string_view manager, std::string_view subresource,
                                          void* part);
Json configuration_of(const Extraction& extraction, const void* part,
                      std::span<const FieldChain> zeros);
}  // namespace detail

/// The part of an object that one manager owns by apply. Change it as you would a T, and pass it to
/// `apply` or `apply_status`, which then send what the manager owned, with your changes.
///
/// It remembers what a T cannot say. An owned zero, such as `paused: false`, is sent again, and a
/// plain member of your own type that the manager does not own is sent only if you change it, or
/// name it in `ApplyOptions::zeros`.
template <Object T>
class Extracted {
 public:
  /// As `extract`.
  Extracted(const T& object, std::string_view manager, std::string_view subresource)
      : manager_(manager),
        extraction_(
            detail::extract(*detail::table_of<T>(), &object, manager, subresource, &part_)) {}

  /// `*` and `->` reach the extracted part, to read it or change it.
  T& operator*() { return part_; }
  const T& operator*() const { return part_; }
  T* operator->() { return &part_; }
  const T* operator->() const { return &part_; }

  /// An apply uses this one, unless its options name another.
  [[nodiscard]] const std::string& manager() const { return manager_; }
  /// What an apply would send.
  [[nodiscard]] Json to_json() const { return detail_configuration({}); }

  /// For the library's own use.
  [[nodiscard]] Json detail_configuration(std::span<const detail::FieldChain> zeros) const {
    return detail::configuration_of(*extraction_, &part_, zeros);
  }

 private:
  T part_{};
  std::string manager_;
  std::shared_ptr<const detail::Extraction> extraction_;
};

/// What `manager` owns in a fetched object through applies to it, or to a subresource such as
/// "status". If that is nothing, the result has only the name and namespace. A Secret's
/// `stringData` is never stored, and so cannot be extracted.
///
/// Throws InvalidArgument if the object has lost its managedFields, or if the manager owns a field
/// that T has no member for: an apply of the result would then remove fields.
template <Object T>
Extracted<T> extract(const T& object, std::string_view manager, std::string_view subresource = {}) {
  return {object, manager, subresource};
}

}  // namespace kubeloop
