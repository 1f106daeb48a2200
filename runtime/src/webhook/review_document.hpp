#pragma once

#include <kubeloop/object/json.hpp>

#include "client/decoded_object.hpp"

namespace kubeloop::detail {

/// The JSON of a review, or of one object in it, and the objects that are decoded from that. While
/// it lives, what they take out of all proportion counts against the process's allowance.
class ReviewDocument {
 public:
  /// Any two objects that a server stores are within this.
  static constexpr std::size_t max_bytes = std::size_t{80} << 20U;

  /// Throws DecodeError, before the document takes more than `max_bytes`.
  explicit ReviewDocument(std::string_view text);

  [[nodiscard]] Json& json() { return json_; }
  /// Throws DecodeError.
  [[nodiscard]] std::shared_ptr<void> decode(const TypeTable& table, const Json& part);

 private:
  void count(std::size_t bytes);

  std::size_t text_bytes_;
  std::size_t bytes_ = 0;
  HeldExcess held_;
  Json json_;
};

}  // namespace kubeloop::detail
