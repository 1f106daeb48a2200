#pragma once

#include <kubeloop/object/json.hpp>

namespace kubeloop {

/// A change to an object, in one of the four forms that servers take.
class Patch {
 public:
  /// RFC 6902: a list of operations.
  static Patch json(const Json& operations) { return {"application/json-patch+json", operations}; }
  /// RFC 7386: null removes a key, and a list replaces the whole list.
  static Patch merge(const Json& fields) { return {"application/merge-patch+json", fields}; }
  /// Like `merge`, but lists merge by key. Only for built-in kinds.
  static Patch strategic(const Json& fields) {
    return {"application/strategic-merge-patch+json", fields};
  }
  /// Server-side apply of JSON that is sent as it is. `apply` on a client takes objects.
  static Patch apply(const Json& configuration) {
    return {"application/apply-patch+yaml", configuration};
  }
  /// The same, taking fields from other managers.
  static Patch forced_apply(const Json& configuration) {
    Patch patch = apply(configuration);
    patch.force_ = true;
    return patch;
  }

  /// `content_type` and `body` are what a request sends: the media type of the form, and JSON text.
  [[nodiscard]] std::string_view content_type() const { return content_type_; }
  [[nodiscard]] const std::string& body() const { return body_; }
  /// Whether it came from `forced_apply`.
  [[nodiscard]] bool is_forced() const { return force_; }

 private:
  Patch(std::string_view content_type, const Json& body)
      : content_type_(content_type), body_(write_json(body)) {}

  std::string_view content_type_;
  std::string body_;
  bool force_ = false;
};

}  // namespace kubeloop
