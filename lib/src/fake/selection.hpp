// What a list, a watch or a delete-collection asks for.
#pragma once

#include <kubeloop/object/selector.hpp>
#include <optional>

#include "fake/representation.hpp"
#include "fake/target.hpp"

namespace kubeloop::fake::detail {

class Selection {
 public:
  /// Throws Refusal: 400 or 422, as a server does for the options of a list.
  Selection(const Target& target, const ServedResource& resource);

  /// For an object as the resource presents it.
  [[nodiscard]] bool matches(const Kind& kind, const Json& object) const;
  /// The page that the options ask for. Throws Refusal: 400, 410 or 504; and as `present` does.
  [[nodiscard]] Listing list(const Store& store, const ServedResource& resource,
                             WebhookCalls& calls) const;

  /// Empty for all.
  [[nodiscard]] const std::string& namespace_name() const { return namespace_; }
  /// Zero if the resourceVersion is "0" or not given.
  [[nodiscard]] std::int64_t revision() const { return revision_; }
  [[nodiscard]] bool wants_initial_events() const { return send_initial_.value_or(revision_ == 0); }
  /// Whether a bookmark marks where the initial events end.
  [[nodiscard]] bool is_watch_list() const { return send_initial_.value_or(false) && bookmarks_; }
  [[nodiscard]] bool allows_bookmarks() const { return bookmarks_; }
  [[nodiscard]] std::optional<Duration> timeout() const;

 private:
  [[nodiscard]] Causes list_problems() const;
  [[nodiscard]] Causes watch_problems() const;

  std::string namespace_;
  Selector labels_;
  FieldSelector fields_;
  std::string version_;
  std::string match_;
  std::string continue_;
  std::int64_t revision_ = 0;
  std::int64_t limit_;
  std::int64_t timeout_seconds_;
  std::optional<bool> send_initial_;
  bool bookmarks_;
};

/// A resourceVersion in a query; zero if it is empty. Throws Refusal (400).
std::int64_t requested_revision(std::string_view text);

}  // namespace kubeloop::fake::detail
