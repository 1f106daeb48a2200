// Content negotiation, and the bytes of objects, lists and watch events.
#pragma once

#include <cstdint>
#include <kubeloop/http/headers.hpp>
#include <optional>
#include <string>
#include <vector>

#include "fake/served_resource.hpp"

namespace kubeloop::fake::detail {

/// One entry of an Accept or a Content-Type header.
struct MediaRange {
  /// In lower case.
  std::string type{};
  /// The parameters `as`, `g` and `v`, which ask for another kind than the object's own.
  std::string_view as{};
  std::string_view group{};
  std::string_view version{};
  double quality = 1;

  /// Best first. The views point into `header`.
  static std::vector<MediaRange> parse(std::string_view header);
};

/// A page of a list, as a version presents it.
struct Listing {
  std::vector<Stored> items{};
  std::int64_t revision = 0;
  std::string continue_token{};
  std::optional<std::int64_t> remaining{};
};

class Query;

/// The form in which a client wants its answer. By default that is plain JSON.
class Representation {
 public:
  Representation() = default;
  /// Throws Refusal: 406 if the client accepts nothing that the resource can be written as.
  Representation(const Headers& headers, const Query& query, const ServedResource& resource,
                 bool watching);

  [[nodiscard]] std::string_view content_type() const;
  /// Throws Refusal (406) if the form suits only a list and the answer is none, or the reverse.
  void check_fits(bool list) const;

  /// An object of `kind`, which for a subresource need not be that of the resource.
  [[nodiscard]] std::string object(const Kind& kind, const Json& object, Time now) const;
  [[nodiscard]] std::string list(const ServedResource& resource, const Listing& listing,
                                 Time now) const;
  [[nodiscard]] std::string status(const Json& status) const;
  /// A bookmark's object, which has nothing but metadata.
  [[nodiscard]] std::string bookmark(const ServedResource& resource, JsonObject metadata) const;
  /// One event of a watch, around what `object`, `status` or `bookmark` gave.
  [[nodiscard]] std::string event(std::string_view type, std::string_view object) const;

  /// Only the first Table of a watch describes its columns.
  void omit_columns() { with_columns_ = false; }

 private:
  enum class Encoding : std::uint8_t { json, yaml, protobuf };
  enum class Form : std::uint8_t { whole, metadata, metadata_list, table };

  bool choose(const MediaRange& range, bool custom);
  [[nodiscard]] std::string text(const Json& value) const;
  [[nodiscard]] std::string encode(const kubeloop::detail::TypeTable* table,
                                   const Json& value) const;
  [[nodiscard]] Json partial(const Json& object) const;
  [[nodiscard]] Json table(const Kind& kind, std::span<const Json* const> objects, Json metadata,
                           Time now) const;

  Encoding encoding_ = Encoding::json;
  Form form_ = Form::whole;
  std::string meta_version_;
  std::string row_object_;
  bool watching_ = false;
  bool pretty_ = false;
  bool with_columns_ = true;
};

}  // namespace kubeloop::fake::detail
