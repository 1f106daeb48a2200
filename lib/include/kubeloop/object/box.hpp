#pragma once

#include <kubeloop/base/error.hpp>
#include <utility>

namespace kubeloop {

/// An optional sub-object that lives on the heap and is copied deeply.
///
/// In a designated initialiser, `.empty_dir = {}` is absent, `.empty_dir = {{}}` is present and
/// empty, and `.empty_dir = {{.medium = "Memory"}}` is present with a value.
template <class T>
class Box {
 public:
  /// As in std::optional, for generic code.
  using value_type = T;

  Box() = default;
  // NOLINTBEGIN(google-explicit-constructor): a Box stands in for its value.
  /// Holds a value. It is implicit, so that a T can be assigned to a Box.
  Box(const T& value) : value_(new T(value)) {}
  Box(T&& value) : value_(new T(std::move(value))) {}
  // NOLINTEND(google-explicit-constructor)
  Box(const Box& other) : value_(other ? new T(*other) : nullptr) {}
  Box(Box&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
  Box& operator=(Box other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Box() { delete value_; }

  /// `has_value` and `bool` tell whether the field is present, be it empty or not.
  [[nodiscard]] bool has_value() const { return value_ != nullptr; }
  explicit operator bool() const { return has_value(); }

  /// Unlike std::optional's, `*` and `->` throw InvalidArgument when there is no value.
  const T& operator*() const { return *checked(); }
  T& operator*() { return *checked(); }
  const T* operator->() const { return checked(); }
  T* operator->() { return checked(); }

  /// The value, made empty first if there was none.
  T& ensure() { return value_ != nullptr ? *value_ : emplace(); }
  /// Replaces any value with an empty one.
  T& emplace() {
    delete std::exchange(value_, new T{});
    return *value_;
  }
  /// Makes the field absent.
  void reset() { delete std::exchange(value_, nullptr); }

  /// Compares the values. An absent Box equals only another absent one.
  friend bool operator==(const Box& left, const Box& right) {
    return left && right ? *left.value_ == *right.value_ : left.value_ == right.value_;
  }

 private:
  [[nodiscard]] T* checked() const {
    if (value_ == nullptr) {
      throw InvalidArgument("an absent optional field was read: test it first, or use ensure()");
    }
    return value_;
  }

  T* value_ = nullptr;
};

}  // namespace kubeloop
