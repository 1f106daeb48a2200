#pragma once

#include "fake/kinds/kind.hpp"
#include "fake/write_options.hpp"

namespace kubeloop::fake::detail {

/// Makes an object out of the body of a write. Each call throws Rejection, and may add warnings.
class WriteBody {
 public:
  WriteBody(const HttpRequest& http, FieldValidation validation, std::vector<std::string>& warnings)
      : http_(http), validation_(validation), warnings_(warnings) {}

  /// The body of a POST or a PUT, as a server would hold it.
  Json object(const Kind& kind);
  void check_patch_type(const Kind& kind) const;
  /// `live` after the patch in the body, as a server would hold it.
  Json patched(const Kind& kind, const Json& live);
  /// The body of an apply, as it was sent.
  Json configuration();

 private:
  /// Why a strict request fails, or else "" and perhaps warnings.
  std::string judge_fields(const std::vector<std::string>& unknown,
                           std::vector<std::string> repeats);

  const HttpRequest& http_;
  FieldValidation validation_;
  std::vector<std::string>& warnings_;
};

}  // namespace kubeloop::fake::detail
