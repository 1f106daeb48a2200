#pragma once

#include <kubeloop/base/compiler.hpp>
#include <utility>

namespace kubeloop {

namespace detail {
struct KeptFields;
}

/// The fields that a server sent and this struct has no member for. An update writes them back, in
/// the encoding that they came in. `==` and apply ignore them.
class UnknownFields {
 public:
  UnknownFields() = default;
  UnknownFields(const UnknownFields& other);
  UnknownFields(UnknownFields&& other) noexcept : kept_(std::exchange(other.kept_, nullptr)) {}
  UnknownFields& operator=(UnknownFields other) noexcept {
    std::swap(kept_, other.kept_);
    return *this;
  }
  ~UnknownFields() {
    if (kept_ != nullptr) clear();
  }

  /// Whether the struct had a member for all that came.
  [[nodiscard]] bool empty() const;
  /// Forgets them, so that they are not written back.
  void clear() noexcept;

  /// Always true, so that objects compare by their members alone.
  friend bool operator==(const UnknownFields& /*left*/, const UnknownFields& /*right*/) {
    return true;
  }

 private:
  friend struct detail::KeptFields;
  detail::KeptFields* kept_ = nullptr;
};

}  // namespace kubeloop
